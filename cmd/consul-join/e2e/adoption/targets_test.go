package adoption

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

func TestOnlyTheWrongPoolStopsAStart(t *testing.T) {
	parallel(t)
	key, otherKey := consultest.NewGossipKey(), consultest.NewGossipKey()
	server := newServer(t, config{GossipKey: key, Datacenter: "east"})
	stranger := consultest.New(t, config{GossipKey: otherKey, Datacenter: "east"})
	node := func(cfg config) *agent {
		if cfg.RetryJoin = lan(server); cfg.Datacenter == "" {
			cfg.Datacenter = "east"
		}
		return consultest.NewUnstarted(t, cfg)
	}
	good, dead := node(config{GossipKey: key}), func() string { return consultest.NewAddr(t).String() }

	preflight(t, node(config{GossipKey: key, Datacenter: "west"})).clears("wrong_datacenter").gives().says("east", "west")
	preflight(t, good, server.WANAddr().String()).refuses("wrong_pool")
	wrongKey := node(config{GossipKey: otherKey})
	preflight(t, wrongKey).clears("wrong_gossip_key").result.WantNoOutput(key, otherKey)

	// Consul passes over these by itself, and the agent has, or may yet have, a way in.
	preflight(t, good, lan(stranger)...).clears("wrong_gossip_key").gives(server)
	preflight(t, good, server.HTTPAddr().String()).clears("not_gossip_port").gives(server)
	preflight(t, wrongKey, dead(), dead()).clears("wrong_gossip_key", "connection_refused")

	// The stored keyring is what the agent will use, unless it is told not to.
	keyring := func(a *agent) string { return filepath.Join(a.DataDir(), "serf", "local.keyring") }
	write(t, keyring(wrongKey), `["`+key+`"]`)
	preflight(t, wrongKey).clears().gives(server)
	write(t, keyring(wrongKey), `["`)
	preflight(t, wrongKey).clears("unconfirmed", "cannot_start").says("keyring")
	write(t, keyring(good), `["`+otherKey+`"]`)
	preflight(t, good).clears("wrong_gossip_key")
	write(t, filepath.Join(good.ConfigDir(), "30.hcl"), "disable_keyring_file = true")
	preflight(t, good).clears()

	// What the files leave out, a flag may give. run sees that none does.
	keyless, homeless := node(config{}), node(config{GossipKey: key})
	unset(t, homeless, "datacenter")
	preflight(t, keyless).clears("unconfirmed")
	preflight(t, homeless).clears("wrong_datacenter").gives(server)
	for code, a := range map[string]*agent{"wrong_gossip_key": keyless, "wrong_datacenter": homeless} {
		run := startUnder(t, a.Command(), "--preflight")
		run.WaitOutput("level=WARN msg=preflight code=" + code)
		run.WaitOutput("Consul agent running!")
	}
}

func TestWhatIsDownOrBrokenHoldsUpNoBoot(t *testing.T) {
	parallel(t)
	dns := dnstest.New(t)
	dns.SetNameFault("silent.example.test", dnstest.FaultSilent)
	hole, stall, garbage := consultest.NewAddr(t), consultest.NewAddr(t), consultest.NewAddr(t)
	netfault.BlackHole(t, hole)
	netfault.Stall(t, stall)
	netfault.Garbage(t, garbage)
	node := consultest.NewUnstarted(t, config{RetryJoin: []string{
		consultest.NewAddr(t).String(), hole.String(), stall.String(), garbage.String(),
		"silent.example.test", "missing.example.test", "http://127.0.0.1:1",
	}})

	f := preflight(t, node, "--timeout", "5s", "--dns-server", dns.Addr().String(), "exec=sleep 60")
	f.clears("connection_refused", "no_answer", "unconfirmed", "unresolved").
		says("silent.example.test", "exec=sleep")
	if len(f.Addresses) != 4 || f.result.Elapsed > clitest.Soon {
		t.Errorf("want the four addresses, in time: %s", f.result)
	}
	for _, check := range f.Checks {
		if check.Result == "passed" {
			t.Errorf("%s passed, though nothing was seen", check.Name)
		}
	}

	broken := filepath.Join(node.ConfigDir(), "30.hcl")
	write(t, broken, "ports {")
	preflight(t, node).clears().says("30.hcl:1")
	must(t, os.Remove(broken))
	must(t, os.Symlink("gone.hcl", broken))
	preflight(t, node).clears().says("30.hcl")
	clitest.Command{
		Args: []string{"preflight", "--config-dir", filepath.Join(t.TempDir(), "none"), "--gossip-key-file", t.TempDir()},
		Env:  []string{"CONSUL_JOIN_TARGETS=http://127.0.0.1:1"},
	}.Run(t).WantCode(0).WantOutput("none", "CONSUL_JOIN_TARGETS", "not vetted:").WantNoOutput("clear:")

	preflight(t, node, "http://127.0.0.1:1").result.WantCode(64)
	preflight(t, node, "--write", "join.conf").result.WantCode(64).WantOutput(".hcl")
}
