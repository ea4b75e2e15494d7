package consulconfig

import (
	"strings"
	"sync"
)

// key is a setting's path through the blocks, in lower case and joined by dots.
type key string

const (
	keyRetryJoin    key = "retry_join"
	keyRetryJoinWAN key = "retry_join_wan"

	keyClientAddr  key = "client_addr"
	keyHTTPAddr    key = "addresses.http"
	keyHTTPSAddr   key = "addresses.https"
	keyHTTPPort    key = "ports.http"
	keyHTTPSPort   key = "ports.https"
	keySerfLANPort key = "ports.serf_lan"
	keySerfWANPort key = "ports.serf_wan"
	keyRPCPort     key = "ports.server"

	keyCAFile         key = "tls.defaults.ca_file"
	keyCAPath         key = "tls.defaults.ca_path"
	keyCertFile       key = "tls.defaults.cert_file"
	keyKeyFile        key = "tls.defaults.key_file"
	keyVerify         key = "tls.defaults.verify_incoming"
	keyHTTPSCAFile    key = "tls.https.ca_file"
	keyHTTPSCAPath    key = "tls.https.ca_path"
	keyHTTPSCertFile  key = "tls.https.cert_file"
	keyHTTPSKeyFile   key = "tls.https.key_file"
	keyHTTPSVerify    key = "tls.https.verify_incoming"
	keyOldHTTPSVerify key = "verify_incoming_https"
	keyServerName     key = "server_name"

	keyVerifyOutgoing    key = "tls.defaults.verify_outgoing"
	keyVerifyHostname    key = "tls.defaults.verify_server_hostname"
	keyRPCCAFile         key = "tls.internal_rpc.ca_file"
	keyRPCCAPath         key = "tls.internal_rpc.ca_path"
	keyRPCCertFile       key = "tls.internal_rpc.cert_file"
	keyRPCKeyFile        key = "tls.internal_rpc.key_file"
	keyRPCVerify         key = "tls.internal_rpc.verify_incoming"
	keyOldRPCVerify      key = "verify_incoming_rpc"
	keyRPCVerifyOutgoing key = "tls.internal_rpc.verify_outgoing"
	keyRPCVerifyHostname key = "tls.internal_rpc.verify_server_hostname"
	keyDomain            key = "domain"

	keyAgentToken    key = "acl.tokens.agent"
	keyDefaultToken  key = "acl.tokens.default"
	keyRecoveryToken key = "acl.tokens.agent_recovery"
	keyEncrypt       key = "encrypt"
	keyDataDir       key = "data_dir"

	keyNodeName      key = "node_name"
	keyNodeID        key = "node_id"
	keyDatacenter    key = "datacenter"
	keyServer        key = "server"
	keyBindAddr      key = "bind_addr"
	keySerfLANAddr   key = "serf_lan"
	keyAdvertiseAddr key = "advertise_addr"
	keyAutoEncrypt   key = "auto_encrypt.tls"
	keyAutoConfig    key = "auto_config.enabled"
	keyPartition     key = "partition"
	keyRejoinAgeMax  key = "server_rejoin_age_max"

	keyAutoConfigServers key = "auto_config.server_addresses"

	keyLogFile key = "log_file"
	keyDNSPort key = "ports.dns"
	keyDNSAddr key = "addresses.dns"

	keyRegistrationToken key = "acl.tokens.config_file_service_registration"

	keyRejoinAfterLeave key = "rejoin_after_leave"
	keyBootstrap        key = "bootstrap"
	keyBootstrapExpect  key = "bootstrap_expect"
	keyKeepTokens       key = "acl.enable_token_persistence"
	keyNoKeyringFile    key = "disable_keyring_file"
	keyEncryptOutgoing  key = "encrypt_verify_outgoing"

	// keyJoinFile is no setting of Consul's. Its place is that of a [JoinFile].
	keyJoinFile key = "(join file)"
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
	key  key
	kind kind
	// Within one file, key beats these, and each beats the next.
	oldNames []key
}

var definitions = []definition{
	{keyRetryJoin, kindList, []key{"start_join"}},
	{keyRetryJoinWAN, kindList, []key{"start_join_wan"}},
	{keyClientAddr, kindText, nil},
	{keyHTTPAddr, kindText, nil},
	{keyHTTPSAddr, kindText, nil},
	{keyHTTPPort, kindPort, nil},
	{keyHTTPSPort, kindPort, nil},
	{keySerfLANPort, kindPort, nil},
	{keySerfWANPort, kindPort, nil},
	{keyRPCPort, kindPort, nil},
	{keyCAFile, kindText, []key{"ca_file"}},
	{keyCAPath, kindText, []key{"ca_path"}},
	{keyCertFile, kindText, []key{"cert_file"}},
	{keyKeyFile, kindText, []key{"key_file"}},
	{keyVerify, kindBool, []key{"verify_incoming"}},
	{keyHTTPSCAFile, kindText, nil},
	{keyHTTPSCAPath, kindText, nil},
	{keyHTTPSCertFile, kindText, nil},
	{keyHTTPSKeyFile, kindText, nil},
	{keyHTTPSVerify, kindBool, []key{keyOldHTTPSVerify}},
	{keyServerName, kindText, nil},
	{keyVerifyOutgoing, kindBool, []key{"verify_outgoing"}},
	{keyVerifyHostname, kindBool, nil},
	{keyRPCCAFile, kindText, nil},
	{keyRPCCAPath, kindText, nil},
	{keyRPCCertFile, kindText, nil},
	{keyRPCKeyFile, kindText, nil},
	{keyRPCVerify, kindBool, []key{keyOldRPCVerify}},
	{keyRPCVerifyOutgoing, kindBool, nil},
	{keyRPCVerifyHostname, kindBool, []key{"verify_server_hostname"}},
	{keyDomain, kindText, nil},
	{keyAgentToken, kindText, []key{"acl_agent_token"}},
	{keyDefaultToken, kindText, []key{"acl_token"}},
	{keyRecoveryToken, kindText, []key{"acl.tokens.agent_master", "acl_agent_master_token"}},
	{keyEncrypt, kindText, nil},
	{keyDataDir, kindText, nil},
	{keyNodeName, kindAny, nil},
	{keyNodeID, kindAny, nil},
	{keyDatacenter, kindAny, nil},
	{keyServer, kindAny, nil},
	{keyBindAddr, kindAny, nil},
	{keySerfLANAddr, kindAny, nil},
	{keyAdvertiseAddr, kindAny, nil},
	{keyAutoEncrypt, kindAny, nil},
	{keyAutoConfig, kindAny, nil},
	{keyPartition, kindAny, nil},
	{keyAutoConfigServers, kindList, nil},
	{keyRejoinAgeMax, kindAny, nil},
	{keyRejoinAfterLeave, kindAny, nil},
	{keyBootstrap, kindAny, nil},
	{keyBootstrapExpect, kindAny, nil},
	{keyLogFile, kindAny, nil},
	{keyDNSPort, kindAny, nil},
	{keyDNSAddr, kindAny, nil},
	{keyRegistrationToken, kindAny, nil},
	{keyKeepTokens, kindAny, nil},
	{keyNoKeyringFile, kindAny, nil},
	{keyEncryptOutgoing, kindAny, nil},
}

// role is what a key is to the parsers.
type role int

const (
	roleIgnored role = iota
	roleBlock
	roleSetting
)

// child returns the key of name inside the block k. The top level is "".
func (k key) child(name string) (key, role) {
	if name == "" || strings.Contains(name, ".") {
		return "", roleIgnored
	}
	child := key(strings.ToLower(name))
	if k != "" {
		child = k + "." + child
	}
	return child, roles()[child]
}

var roles = sync.OnceValue(func() map[key]role {
	all := map[key]role{}
	for _, d := range definitions {
		for _, setting := range append([]key{d.key}, d.oldNames...) {
			all[setting] = roleSetting
			for i, char := range setting {
				if char == '.' {
					all[setting[:i]] = roleBlock
				}
			}
		}
	}
	return all
})
