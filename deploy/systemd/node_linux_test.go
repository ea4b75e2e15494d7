package systemd

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

// node is a machine in the tests' network, whose consul.service has an agent's configuration.
type node struct {
	*machine
	// consul has the agent's addresses and API. Only systemd starts it.
	consul *consultest.TestAgent
	dns    *dnstest.Server
}

func newNode(t *testing.T, config consultest.Config) *node {
	t.Helper()
	n := &node{machine: newMachine(t, testsNetwork), consul: consultest.NewUnstarted(t, config)}
	var err error
	n.dns, err = dnstest.StartAt(netip.AddrPortFrom(n.consul.IP(), 53))
	deploytest.Must(t, err)
	t.Cleanup(n.dns.Close)
	n.write("/etc/resolv.conf", "nameserver "+n.consul.IP().String()+"\n")
	n.write("/etc/hosts", "127.0.0.1 localhost\n")

	home := filepath.Dir(n.consul.ConfigDir())
	moved := strings.NewReplacer(n.consul.DataDir(), "/opt/consul", home, "/etc/consul.d")
	for _, dir := range []string{home, n.consul.ConfigDir()} {
		entries, err := os.ReadDir(dir)
		deploytest.Must(t, err)
		for _, entry := range entries {
			if !entry.IsDir() {
				n.write("/etc/consul.d/"+entry.Name(), moved.Replace(deploytest.ReadFile(t, filepath.Join(dir, entry.Name()))))
			}
		}
	}
	n.run("chown -R consul: /etc/consul.d; chmod -R go= /etc/consul.d /opt/consul")
	return n
}

func newServer(t *testing.T, config consultest.Config) *consultest.TestAgent {
	t.Helper()
	config.BootstrapExpect = 1
	server := consultest.New(t, config)
	server.WaitLeader()
	return server
}

// awaitIdle waits until systemd has no start, stop or restart to make.
func (m *machine) awaitIdle() {
	m.t.Helper()
	m.await(`[ -z "$(systemctl list-jobs --no-legend)" ]; ! systemctl is-active consul | grep activating`)
}

// wantRefused checks that preflight has kept the agent from running, once and for all.
func (m *machine) wantRefused(code string) {
	m.t.Helper()
	m.await("systemctl --failed | grep consul.service")
	m.awaitIdle()
	m.want(agent, "ActiveState", "failed")
	m.want(agent, "NRestarts", "0")
	m.try("systemctl status --lines=0 consul").Want(m.t, 3, "preflight refused: error", code)
	m.want(agent, "ExecMainPID", "0")
	if log := m.run("journalctl --sync; journalctl -o cat -u consul"); strings.Count(log, "\nrefused: ") != 1 || !strings.Contains(log, code) {
		m.t.Fatalf("want one refusal for %s:\n%s", code, log)
	}
}
