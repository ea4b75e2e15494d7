package adoption

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestACloneIsStoppedBeforeItStarts(t *testing.T) {
	parallel(t)
	key := consultest.NewGossipKey()
	server := newServer(t, config{GossipKey: key})
	host, err := os.Hostname()
	must(t, err)
	cfg := config{Name: host, NodeID: consultest.NewNodeID(), GossipKey: key, RetryJoin: lan(server)}
	withService := cfg
	withService.Extra = `service { name = "web" }`
	original := consultest.New(t, withService)
	waitInCatalog(t, server, "web", original)
	like := func(change func(*config)) *agent {
		changed := cfg
		change(&changed)
		return consultest.NewUnstarted(t, changed)
	}

	// As a disk image leaves it: the name is the host's, and the ID is in the data directory.
	clone := like(func(*config) {})
	unset(t, clone, "node_name", "node_id")
	write(t, filepath.Join(clone.DataDir(), "node-id"), cfg.NodeID)
	saved := filepath.Join(clone.ConfigDir(), "join.hcl")
	preflight(t, clone, "--write", saved).refuses("name_conflict").says(original.LANAddr().String(), "clone", "node-id").result.WantNoOutput(key)
	if _, err := os.Stat(saved); err == nil {
		t.Error("a refused agent was given addresses")
	}
	clitest.Run(t, "preflight", "--config-dir", clone.ConfigDir()).WantCode(78).WantOutput("error name_conflict:", "fix:", "refused:")
	clitest.Run(t, append([]string{"run", "--preflight", "--"}, clone.Command()...)...).WantCode(78).WantOutput("name_conflict").WantNoOutput("Starting Consul")

	must(t, os.Remove(filepath.Join(clone.DataDir(), "node-id")))
	preflight(t, clone).refuses("name_conflict").says("the host's name")
	preflight(t, like(func(c *config) { c.Name, c.NodeID = strings.ToUpper(host), "" })).refuses("name_conflict")
	preflight(t, like(func(c *config) { c.Name = "renamed" })).refuses("node_id_conflict")
	preflight(t, like(func(c *config) { c.Name, c.NodeID = "other", "" })).clears().gives(server)
	preflight(t, like(func(c *config) { c.NodeID, c.Extra = "", `partition = "web"` })).clears("name_conflict").says("admin partition")

	// The original is no clone of itself, even where its files don't show the address that it advertises.
	preflight(t, original).clears()
	write(t, filepath.Join(original.ConfigDir(), "30-nat.hcl"), `advertise_addr = "`+consultest.NewAddr(t).Addr().String()+`"`)
	preflight(t, original).clears()

	waitInCatalog(t, server, "web", original)
	consultest.WantOnePool(t, server, original)
	if log := server.Log() + original.Log(); strings.Contains(log, "onflict") {
		t.Errorf("the cluster heard of the clone:\n%s", log)
	}
}

func TestAnAgentsOwnEntryIsNoConflict(t *testing.T) {
	parallel(t)
	server := newServer(t, config{Extra: noProbes})
	cfg := config{Name: "web", RetryJoin: lan(server), Extra: noProbes}
	node := consultest.New(t, cfg)
	server.WaitStatus("web", consultest.Alive)
	oldAddr := node.LANAddr()

	node.Kill()
	preflight(t, node).clears().gives(server)

	reimaged := cfg
	reimaged.IP = node.IP()
	preflight(t, consultest.NewUnstarted(t, reimaged)).clears()

	node.Move()
	preflight(t, node).clears().says(oldAddr.String(), "before a restart")

	// Another member has its old address by now, and answers there.
	heir := consultest.New(t, config{IP: oldAddr.Addr(), RetryJoin: lan(server), Extra: noProbes})
	heir.WaitStatus("web", consultest.Alive)
	preflight(t, node).clears().says("before a restart")
	if status := server.Members().Status("web"); status != consultest.Alive {
		t.Fatalf("the old entry is %s, so nothing was shown", status)
	}
}

func TestAFailedEntryIsNoConflict(t *testing.T) {
	parallel(t)
	server := newServer(t, config{})
	node := consultest.New(t, config{RetryJoin: lan(server)})
	server.WaitStatus(node.Name(), consultest.Alive)
	node.Kill()
	server.WaitStatus(node.Name(), consultest.Failed)
	preflight(t, node).clears().gives(server)
	node.Move()
	preflight(t, node).clears().gives(server)
}
