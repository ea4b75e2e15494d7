package adoption

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestTwoClustersAreNotBroughtTogether(t *testing.T) {
	parallel(t)
	ca := consultest.NewCA()
	one, other := newServer(t, config{CA: ca}), newServer(t, config{CA: ca})
	both := lan(one, other)

	node := consultest.NewUnstarted(t, config{CA: ca, RetryJoin: both})
	preflight(t, node).refuses("split_brain").says(one.Name(), other.Name())
	preflight(t, node, "--allow-merge").clears("split_brain").gives(one, other)
	// Without a certificate the servers can't be asked, but each elects itself.
	preflight(t, consultest.NewUnstarted(t, config{CA: ca, AutoEncrypt: true, RetryJoin: both})).refuses("split_brain")
	write(t, filepath.Join(node.ConfigDir(), "30.hcl"), "ports {")
	preflight(t, node, both...).clears("split_brain")

	// A server that has run has Raft's files, which need not hold a log.
	spare := consultest.New(t, config{CA: ca, Server: true})
	spare.Kill()
	preflight(t, spare, lan(one)...).clears().gives(one)

	other.Kill()
	preflight(t, other, both...).refuses("would_merge").says(one.Name(), "data directory")
	must(t, os.RemoveAll(filepath.Join(other.DataDir(), "raft")))
	preflight(t, other, both...).refuses("would_merge").says("elect itself")
	unset(t, other, "bootstrap_expect")
	preflight(t, other, both...).clears().gives(one)
}

func TestServersThatHaveYetToMeet(t *testing.T) {
	parallel(t)
	cfg := config{BootstrapExpect: 3}
	first, second := consultest.New(t, cfg), consultest.New(t, cfg)
	third := consultest.NewUnstarted(t, cfg)
	preflight(t, third, lan(first, second, third)...).clears().gives(first, second)
}

func TestAClusterComesBackFromAPowerCut(t *testing.T) {
	parallel(t)
	cfg := config{CA: consultest.NewCA(), GossipKey: consultest.NewGossipKey()}
	servers := consultest.NewCluster(t, 3, cfg)
	all, last := lan(servers...), servers[2]
	consultest.PutData(t, servers[0], "kept")
	consultest.WantData(t, "kept", servers...)

	last.Kill()
	preflight(t, last, all...).clears().gives(servers[:2]...)
	servers[0].Kill()
	servers[1].Kill()
	preflight(t, last, all...).clears("connection_refused").gives(servers[:2]...)

	// Each is alone in a pool that has had a leader, as two clusters would be.
	for _, server := range servers[:2] {
		server.ForgetMembers()
		server.Start()
	}
	for _, server := range servers[:2] {
		consultest.Eventually(t, func() error {
			_, _, err := server.API().Event().Fire(&api.UserEvent{Name: "tick"}, nil) // raises the pool's event clock
			return err
		})
		consultest.WantOnePool(t, server)
	}
	preflight(t, last, all...).clears().gives(servers[:2]...)
	preflight(t, consultest.NewUnstarted(t, cfg), all[:2]...).clears().gives(servers[:2]...)
	cannotAsk := cfg
	cannotAsk.AutoEncrypt = true
	preflight(t, consultest.NewUnstarted(t, cannotAsk), all[:2]...).clears("unconfirmed")

	// Raft needs no gossip, so a server that missed a key rotation still adds to the quorum.
	write(t, filepath.Join(last.DataDir(), "serf", "local.keyring"), `["`+consultest.NewGossipKey()+`"]`)
	preflight(t, last, all...).clears("wrong_gossip_key")
}
