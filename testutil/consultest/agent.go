package consultest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/internal/child"
	"github.com/consul-join/consul-join/testutil/internal/loopback"
)

// Agent is a configured Consul agent, running or not. It keeps its address and
// its data across restarts. But for Move, Reconfigure and Wipe, it is safe for
// concurrent use.
type Agent struct {
	cfg    Config
	consul consul
	ports  Ports
	dir    string
	// fixedID says that Config named the node ID, which then outlasts the data.
	fixedID bool

	transport  *http.Transport
	management *api.Client
	recovery   *api.Client
	ownJoins   atomic.Int64

	mu      sync.Mutex
	process *child.Process
}

var agentCount atomic.Int64

// Configure writes an agent's files and reserves its address, without starting
// it. The caller must Close it.
func Configure(cfg Config) (*Agent, error) {
	consul, err := findConsul()
	if err != nil {
		return nil, err
	}
	cfg.Server = cfg.Server || cfg.BootstrapExpect > 0
	cfg.Name = cmp.Or(cfg.Name, fmt.Sprintf("node-%d", agentCount.Add(1)))
	fixedID := cfg.NodeID != ""
	cfg.NodeID = cmp.Or(cfg.NodeID, NewNodeID())
	cfg.Datacenter = cmp.Or(cfg.Datacenter, "dc1")
	if !cfg.IP.IsValid() {
		if cfg.IP, err = loopback.IP(); err != nil {
			return nil, err
		}
	}
	pickPorts := sharedPorts
	if !OwnIPs || cfg.OwnPorts || cfg.IPv6 || cfg.AllAddresses {
		pickPorts = ownPorts
	}
	a := &Agent{cfg: cfg, consul: consul, fixedID: fixedID}
	if a.ports, err = pickPorts(); err != nil {
		return nil, err
	}
	// A short path, since a Unix socket's may have only about 100 bytes.
	if a.dir, err = os.MkdirTemp("", "consul-"); err != nil {
		return nil, err
	}
	if err := a.populate(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(a.dir))
	}
	return a, nil
}

func (a *Agent) populate() error {
	for _, dir := range []string{a.ConfigDir(), a.DataDir()} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	if err := a.writeConfig(); err != nil {
		return err
	}
	return a.makeClients()
}

// Close kills the agent and removes its files.
func (a *Agent) Close() error {
	a.Kill()
	return os.RemoveAll(a.dir)
}

// Name is the node name.
func (a *Agent) Name() string { return a.cfg.Name }

// NodeID is the node ID.
func (a *Agent) NodeID() string { return a.cfg.NodeID }

// Datacenter is the agent's datacenter.
func (a *Agent) Datacenter() string { return a.cfg.Datacenter }

// IP is the address that the agent gossips at.
func (a *Agent) IP() netip.Addr {
	if a.cfg.IPv6 {
		return netip.IPv6Loopback()
	}
	return a.cfg.IP
}

// LANAddr is the LAN gossip address: the one to join.
func (a *Agent) LANAddr() netip.AddrPort { return netip.AddrPortFrom(a.IP(), a.ports.LAN) }

// WANAddr is a server's WAN gossip address.
func (a *Agent) WANAddr() netip.AddrPort { return netip.AddrPortFrom(a.IP(), a.ports.WAN) }

// RPCAddr is a server's RPC address, as Raft lists it.
func (a *Agent) RPCAddr() netip.AddrPort { return netip.AddrPortFrom(a.IP(), a.ports.RPC) }

// HTTPAddr is the TCP address of the API, be it HTTP or HTTPS.
func (a *Agent) HTTPAddr() netip.AddrPort {
	if a.cfg.HTTPS {
		return netip.AddrPortFrom(a.cfg.IP, a.ports.HTTPS)
	}
	return netip.AddrPortFrom(a.cfg.IP, a.ports.HTTP)
}

// URL is the API's address with its scheme, fit for --http-addr.
func (a *Agent) URL() string {
	switch {
	case a.cfg.HTTPS:
		return "https://" + a.HTTPAddr().String()
	case a.cfg.UnixSocket:
		return "unix://" + a.SocketPath()
	default:
		return "http://" + a.HTTPAddr().String()
	}
}

// Target is the shortest target that names this agent to another: its IP where
// the port goes without saying, else its LANAddr.
func (a *Agent) Target() string {
	if shared, err := sharedPorts(); OwnIPs && err == nil && a.ports == shared {
		return a.IP().String()
	}
	return a.LANAddr().String()
}

// SocketPath is where the API listens with Config.UnixSocket.
func (a *Agent) SocketPath() string { return filepath.Join(a.dir, "http.sock") }

// ConfigDir holds the agent's configuration files, which it reads at each start.
func (a *Agent) ConfigDir() string { return filepath.Join(a.dir, "config") }

// DataDir is the agent's data directory.
func (a *Agent) DataDir() string { return filepath.Join(a.dir, "data") }

// SnapshotPath is Serf's snapshot of the LAN pool.
func (a *Agent) SnapshotPath() string { return filepath.Join(a.DataDir(), "serf", "local.snapshot") }

// Command is the command line that runs the agent, for a caller that starts it
// by other means. Log and Joins then have nothing to go by.
func (a *Agent) Command() []string {
	command := []string{a.consul.path, "agent", "-config-dir", a.ConfigDir()}
	if a.cfg.HideKey || a.cfg.HideTLS {
		command = append(command, "-config-file", a.hiddenPath())
	}
	return command
}

func (a *Agent) hiddenPath() string { return filepath.Join(a.dir, "hidden.json") }
