package consulconfig

import "strings"

// Key is a setting's path through the blocks, in lower case and joined by dots.
type Key string

// The settings that are read. After its kind come a key's other names: the agent's flags, and older keys.
var (
	RetryJoin    = define("retry_join", kindList, "start_join", "-retry-join", "-join")
	RetryJoinWAN = define("retry_join_wan", kindList, "start_join_wan", "-retry-join-wan", "-join-wan")

	ClientAddr    = define("client_addr", kindText, "-client")
	HTTPAddr      = define("addresses.http", kindText)
	HTTPSAddr     = define("addresses.https", kindText)
	DNSAddr       = define("addresses.dns", kindAny)
	BindAddr      = define("bind_addr", kindAny, "-bind")
	SerfLANAddr   = define("serf_lan", kindAny, "-serf-lan-bind")
	AdvertiseAddr = define("advertise_addr", kindAny, "-advertise")
	HTTPPort      = define("ports.http", kindPort, "-http-port")
	HTTPSPort     = define("ports.https", kindPort, "-https-port")
	SerfLANPort   = define("ports.serf_lan", kindPort, "-serf-lan-port")
	SerfWANPort   = define("ports.serf_wan", kindPort, "-serf-wan-port")
	RPCPort       = define("ports.server", kindPort, "-server-port")
	DNSPort       = define("ports.dns", kindAny, "-dns-port")

	CAFile         = define("tls.defaults.ca_file", kindText, "ca_file")
	CAPath         = define("tls.defaults.ca_path", kindText, "ca_path")
	CertFile       = define("tls.defaults.cert_file", kindText, "cert_file")
	KeyFile        = define("tls.defaults.key_file", kindText, "key_file")
	VerifyIncoming = define("tls.defaults.verify_incoming", kindBool, "verify_incoming")
	VerifyOutgoing = define("tls.defaults.verify_outgoing", kindBool, "verify_outgoing")
	VerifyHostname = define("tls.defaults.verify_server_hostname", kindBool)
	ServerName     = define("server_name", kindText)
	Domain         = define("domain", kindText, "-domain")

	HTTPSCAFile         = define("tls.https.ca_file", kindText)
	HTTPSCAPath         = define("tls.https.ca_path", kindText)
	HTTPSCertFile       = define("tls.https.cert_file", kindText)
	HTTPSKeyFile        = define("tls.https.key_file", kindText)
	HTTPSVerifyIncoming = define("tls.https.verify_incoming", kindBool, "verify_incoming_https")

	RPCCAFile         = define("tls.internal_rpc.ca_file", kindText)
	RPCCAPath         = define("tls.internal_rpc.ca_path", kindText)
	RPCCertFile       = define("tls.internal_rpc.cert_file", kindText)
	RPCKeyFile        = define("tls.internal_rpc.key_file", kindText)
	RPCVerifyIncoming = define("tls.internal_rpc.verify_incoming", kindBool, "verify_incoming_rpc")
	RPCVerifyOutgoing = define("tls.internal_rpc.verify_outgoing", kindBool)
	RPCVerifyHostname = define("tls.internal_rpc.verify_server_hostname", kindBool, "verify_server_hostname")

	AgentToken        = define("acl.tokens.agent", kindText, "acl_agent_token")
	DefaultToken      = define("acl.tokens.default", kindText, "acl_token")
	RecoveryToken     = define("acl.tokens.agent_recovery", kindText, "acl.tokens.agent_master", "acl_agent_master_token")
	RegistrationToken = define("acl.tokens.config_file_service_registration", kindAny)
	DNSToken          = define("acl.tokens.dns", kindAny)
	TokenPersistence  = define("acl.enable_token_persistence", kindAny)

	Encrypt         = define("encrypt", kindText, "-encrypt")
	EncryptOutgoing = define("encrypt_verify_outgoing", kindAny)
	NoKeyringFile   = define("disable_keyring_file", kindAny, "-disable-keyring-file")

	DataDir           = define("data_dir", kindText, "-data-dir")
	LogFile           = define("log_file", kindAny, "-log-file")
	NodeName          = define("node_name", kindAny, "-node")
	NodeID            = define("node_id", kindAny, "-node-id")
	Datacenter        = define("datacenter", kindAny, "-datacenter")
	Partition         = define("partition", kindAny)
	Server            = define("server", kindAny, "-server")
	Bootstrap         = define("bootstrap", kindAny, "-bootstrap")
	BootstrapExpect   = define("bootstrap_expect", kindAny, "-bootstrap-expect")
	Dev               = define("-dev", kindAny) // only a flag
	RejoinAfterLeave  = define("rejoin_after_leave", kindAny, "-rejoin")
	RejoinAgeMax      = define("server_rejoin_age_max", kindAny)
	AutoEncrypt       = define("auto_encrypt.tls", kindAny)
	AutoConfig        = define("auto_config.enabled", kindAny)
	AutoConfigServers = define("auto_config.server_addresses", kindList)
)

type kind int

const (
	kindText kind = iota
	kindList
	kindPort
	kindBool
	kindAny // only a diagnosis uses it, so a bad value must not stop a join
)

type definition struct {
	key  Key
	kind kind
	// names has the key and then its older names. Within one file, each beats the next.
	names []Key
}

// role is what a key is to the parsers.
type role int

const (
	roleIgnored role = iota
	roleBlock
	roleSetting
)

// These are filled by define, and never change afterwards.
var (
	definitions []definition
	roles       = map[Key]role{}
	flagKeys    = map[string]Key{}
)

func define(key Key, kind kind, otherNames ...string) Key {
	d := definition{key: key, kind: kind, names: []Key{key}}
	for _, name := range otherNames {
		if flag, isFlag := strings.CutPrefix(name, "-"); isFlag {
			flagKeys[flag] = key
		} else {
			d.names = append(d.names, Key(name))
		}
	}
	for _, name := range d.names {
		roles[name] = roleSetting
		for i, char := range name {
			if char == '.' {
				roles[name[:i]] = roleBlock
			}
		}
	}
	definitions = append(definitions, d)
	return key
}

// child returns the key of name inside the block k. The top level is "".
func (k Key) child(name string) (Key, role) {
	if name == "" || strings.Contains(name, ".") {
		return "", roleIgnored
	}
	child := Key(strings.ToLower(name))
	if k != "" {
		child = k + "." + child
	}
	return child, roles[child]
}
