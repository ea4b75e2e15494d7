package consultest

import (
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/consul-join/consul-join/testutil/internal/loopback"
)

// Move kills the agent and gives it a new IP, for gossip, RPC and the API. Start
// then runs it there with its name, node ID and data, as a pod returns.
func (a *Agent) Move() error {
	if !OwnIPs || a.cfg.IPv6 {
		return errors.New("there is no other address to move to")
	}
	ip, err := loopback.IP()
	if err != nil {
		return err
	}
	return a.MoveTo(ip)
}

// MoveTo is Move to an IP that another agent has given up.
func (a *Agent) MoveTo(ip netip.Addr) error {
	return a.Reconfigure(func(cfg *Config) { cfg.IP = ip })
}

// Reconfigure kills the agent and rewrites its configuration, for its next start.
func (a *Agent) Reconfigure(change func(*Config)) error {
	a.Kill()
	change(&a.cfg)
	if err := a.writeConfig(); err != nil {
		return err
	}
	return a.makeClients()
}

// Wipe kills the agent and empties its data directory. Start then runs it as a
// rebuilt host: at its address, under its name, and with a new node ID unless
// Config named one.
func (a *Agent) Wipe() error {
	a.Kill()
	if err := os.RemoveAll(a.DataDir()); err != nil {
		return err
	}
	if err := os.Mkdir(a.DataDir(), 0o700); err != nil {
		return err
	}
	if !a.fixedID {
		a.cfg.NodeID = NewNodeID()
	}
	return a.writeConfig()
}

// ForgetMembers kills the agent and removes Serf's snapshots, so that it does
// not rejoin by itself when it starts. Its event clock goes with them; its Raft
// log and its keyring stay.
func (a *Agent) ForgetMembers() error {
	a.Kill()
	for _, name := range []string{"local.snapshot", "remote.snapshot"} {
		if err := os.Remove(filepath.Join(a.DataDir(), "serf", name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
