package consultest

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
)

// The tokens of every agent that has Config.ACL.
const (
	// ManagementToken may do anything, once the agent can reach a leader.
	ManagementToken = "5b1c6e0a-7d42-4f0e-9a63-0c8f1d2e3a01"
	// RecoveryToken is the only one that works on an agent that is not joined.
	RecoveryToken = "9e7a2c14-3b58-4d6f-8c21-7f4e5a6b9c02"
)

// Config describes an agent. The zero value is a client of dc1.
type Config struct {
	Name       string // node name; by default unique, and no host's name
	NodeID     string // by default random
	Datacenter string // by default dc1
	// IDInDataDir keeps NodeID in the file node-id, where Consul puts one of its own making.
	IDInDataDir bool

	Server bool
	// BootstrapExpect is the number of servers that elect the first leader. It
	// implies Server. A server without it only ever joins an existing cluster.
	BootstrapExpect int

	GossipKey string // see NewGossipKey
	// HideKey leaves GossipKey with the agent alone: it is in no keyring, and in a
	// file outside ConfigDir that is emptied once Start has returned.
	HideKey   bool
	RetryJoin []string
	// DefaultGossip keeps Consul's own gossip timing, which takes about six
	// seconds to notice a failure.
	DefaultGossip bool

	// CA turns on mutual TLS for RPC, among the agents that share it.
	CA *CA
	// HideTLS does for the settings of CA what HideKey does for the key.
	HideTLS bool
	// Verify relaxes what CA demands, as while TLS is turned on in stages.
	Verify Verify
	// Cert departs from the certificate that the agent ought to have.
	Cert Cert
	// AutoEncrypt needs CA. A server then hands out certificates, and a client
	// has none in its files: it starts only once RetryJoin has led it to one.
	AutoEncrypt bool

	IP       netip.Addr // by default one that nothing else uses
	OwnPorts bool       // listen on unusual ports rather than SharedPorts
	IPv6     bool       // gossip at ::1; implies OwnPorts
	// AllAddresses has LAN gossip listen on 0.0.0.0, so that every local address
	// leads to the agent. It implies OwnPorts.
	AllAddresses bool

	ACL        bool // deny by default; see ManagementToken and RecoveryToken
	HTTPS      bool // serve only HTTPS, and demand a client certificate
	UnixSocket bool // serve HTTP only on a Unix socket

	Extra string // HCL that is loaded last

	// Under is a program and its arguments, which the agent's command line follows.
	// The agent must not outlive that program. Freeze then reaches only the program.
	Under []string
}

// Verify says which RPC connections must use TLS.
type Verify int

// The stages of turning TLS on, from the last to the first.
const (
	VerifyBothWays Verify = iota
	VerifyOutgoing
	VerifyNothing
)

// Steady slows an agent's gossip and Raft, so that a stall of a busy machine
// neither passes for a failure nor costs a leader its place.
func Steady(cfg Config) Config {
	cfg.DefaultGossip = true
	cfg.Extra += "\nperformance { raft_multiplier = 3 }\n"
	return cfg
}

// NewGossipKey returns a random key, as `consul keygen` does.
func NewGossipKey() string {
	return base64.StdEncoding.EncodeToString(randomBytes(32))
}

// NewNodeID returns a random node ID.
func NewNodeID() string {
	b := randomBytes(16)
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

// block is one level of a Consul configuration file.
type block map[string]any

func (b block) write(path string) error {
	text, err := json.MarshalIndent(b, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

func (a *Agent) writeConfig() error {
	settings := a.baseSettings()
	a.addListeners(settings)
	if a.cfg.CA != nil && !a.cfg.HideTLS {
		a.addRPCTLS(settings)
	}
	if a.cfg.ACL {
		settings["acl"] = a.aclSettings()
	}
	if a.cfg.IDInDataDir {
		delete(settings, "node_id")
		if err := os.WriteFile(filepath.Join(a.DataDir(), "node-id"), []byte(a.cfg.NodeID), 0o600); err != nil {
			return err
		}
	}
	if err := settings.write(filepath.Join(a.ConfigDir(), "10-agent.json")); err != nil {
		return err
	}
	if err := a.hiddenSettings().write(a.hiddenPath()); err != nil {
		return err
	}
	if a.cfg.Extra == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(a.ConfigDir(), "20-extra.hcl"), []byte(a.cfg.Extra), 0o600)
}

func (a *Agent) hiddenSettings() block {
	settings := block{}
	if a.cfg.HideKey {
		settings["encrypt"] = a.cfg.GossipKey
	}
	if a.cfg.CA != nil && a.cfg.HideTLS {
		a.addRPCTLS(settings)
	}
	return settings
}

func (a *Agent) baseSettings() block {
	settings := block{
		"node_name":            a.cfg.Name,
		"node_id":              a.cfg.NodeID,
		"datacenter":           a.cfg.Datacenter,
		"data_dir":             a.DataDir(),
		"server":               a.cfg.Server,
		"log_level":            "info",
		"disable_update_check": true,
		"disable_coordinates":  true,
		"performance":          block{"raft_multiplier": 1, "leave_drain_time": "10ms"},
	}
	if !a.cfg.DefaultGossip {
		gossip := block{"gossip_interval": "50ms", "probe_interval": "300ms", "probe_timeout": "150ms", "suspicion_mult": 3}
		settings["gossip_lan"], settings["gossip_wan"] = gossip, gossip
	}
	if a.cfg.BootstrapExpect > 0 {
		settings["bootstrap_expect"] = a.cfg.BootstrapExpect
	}
	if a.cfg.HideKey {
		settings["disable_keyring_file"] = true
	} else if a.cfg.GossipKey != "" {
		settings["encrypt"] = a.cfg.GossipKey
	}
	if len(a.cfg.RetryJoin) > 0 {
		settings["retry_join"] = a.cfg.RetryJoin
	}
	return settings
}

func (a *Agent) addListeners(settings block) {
	const off = -1
	ports := block{
		"server": a.ports.RPC, "serf_lan": a.ports.LAN, "serf_wan": a.ports.WAN,
		"http": a.ports.HTTP, "dns": off,
	}
	if a.consul.atLeast(1, 14) {
		ports["grpc_tls"] = off
	}
	settings["ports"] = ports
	settings["bind_addr"] = a.IP().String()
	settings["advertise_addr"] = a.IP().String()
	settings["client_addr"] = a.cfg.IP.String()
	if a.cfg.AllAddresses {
		settings["serf_lan"] = "0.0.0.0"
	}
	if a.cfg.UnixSocket {
		settings["addresses"] = block{"http": "unix://" + a.SocketPath()}
	}
	if a.cfg.HTTPS {
		ports["http"], ports["https"] = off, a.ports.HTTPS
		settings["ca_file"] = a.TLS().CA
		settings["cert_file"] = a.TLS().ServerCert
		settings["key_file"] = a.TLS().ServerKey
		settings["verify_incoming_https"] = true
	}
}

func (a *Agent) addRPCTLS(settings block) {
	files, rpc := settings, settings
	if a.consul.atLeast(1, 12) {
		files, rpc = block{}, block{}
		settings["tls"] = block{"defaults": files, "internal_rpc": rpc}
	}
	files["ca_file"] = a.TLS().CA
	outgoing := a.cfg.Verify != VerifyNothing
	rpc["verify_outgoing"], rpc["verify_server_hostname"] = outgoing, outgoing
	if a.cfg.AutoEncrypt && !a.cfg.Server {
		settings["auto_encrypt"] = block{"tls": true}
		return
	}
	files["cert_file"], files["key_file"] = a.TLS().ServerCert, a.TLS().ServerKey
	rpc["verify_incoming"] = a.cfg.Verify == VerifyBothWays
	if a.cfg.AutoEncrypt {
		settings["auto_encrypt"] = block{"allow_tls": true}
		settings["connect"] = block{"enabled": true}
	}
}

func (a *Agent) aclSettings() block {
	management, recovery := "initial_management", "agent_recovery"
	if !a.consul.atLeast(1, 11) {
		management, recovery = "master", "agent_master"
	}
	tokens := block{recovery: RecoveryToken, "agent": ManagementToken}
	if a.cfg.Server {
		tokens[management] = ManagementToken
	}
	return block{"enabled": true, "default_policy": "deny", "tokens": tokens}
}
