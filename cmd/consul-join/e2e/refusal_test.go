package e2e

import (
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestWrongGossipKey(t *testing.T) {
	t.Parallel()
	ours, theirs := consultest.NewGossipKey(), consultest.NewGossipKey()
	for name, keys := range map[string]struct{ agent, target string }{
		"the keys differ":     {ours, theirs},
		"the target has none": {ours, ""},
		"the agent has none":  {"", theirs},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := consultest.New(t, config{Server: true, GossipKey: keys.target})
			client := consultest.New(t, config{GossipKey: keys.agent})
			keepPools(t, client)
			explain(t, client, server.Target()).exits(78, "wrong_gossip_key")
			got := ensure(t, client, "--verbose", server.Target()).exits(78, "wrong_gossip_key").atOnce().says("key")
			got.result.WantNoOutput(ours, theirs)
			wantJoins(t, client, 0)
			if keys.agent != "" {
				// Without its keyring, only the agent can tell.
				hideKeyring(t, client)
				ensure(t, client, server.Target()).exits(78, "wrong_gossip_key").atOnce().says("key")
				wantJoins(t, client, 1)
			}
			wantOnePool(t, server)
		})
	}
}

func TestAnotherDatacenterIsNeverJoined(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, config{Datacenter: "dc2"}), newClient(t)
	keepPools(t, server, client)
	check(t, client, server.Target()).exits(78, "wrong_datacenter").says("dc2")
	ensure(t, client, server.Target()).exits(78, "wrong_datacenter").atOnce().says("dc2").finds(server.LANAddr(), "refused")
	ensure(t, client, "--allow-merge", server.Target()).exits(78, "wrong_datacenter").atOnce()
	wantJoins(t, client, 0)
}

func TestRefusedAddressDoesNotHideAGoodOne(t *testing.T) {
	t.Parallel()
	foreign, server, client := newServer(t, config{Datacenter: "dc2"}), newServer(t, config{}), newClient(t)
	ensure(t, client, foreign.Target(), server.Target()).joins()
	wantJoins(t, client, 1)
	wantOnePool(t, server, client)
}

func TestTargetIsAnHTTPPort(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, config{}), newClient(t)
	keepPools(t, server, client)
	ensure(t, client, server.HTTPAddr().String()).exits(78, "not_gossip_port").atOnce().result.WantOutput("HTTP")
	wantJoinsAtMost(t, client, 1)
}

func TestTargetIsInTheOtherPool(t *testing.T) {
	t.Parallel()
	for name, cfg := range map[string]config{
		"default ports": {},
		"other ports":   {OwnPorts: true},
		"encrypted":     {OwnPorts: true, GossipKey: consultest.NewGossipKey()},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			target, client := newServer(t, cfg), consultest.New(t, cfg)
			cfg.Datacenter = "dc2"
			server := newServer(t, cfg)
			keepPools(t, target, client, server)

			ensure(t, client, target.WANAddr().String()).exits(78, "wrong_pool").atOnce().says("WAN")
			ensure(t, server, "--wan", target.LANAddr().String()).exits(78, "wrong_pool").atOnce().says("LAN")
			wantJoins(t, client, 0)
			wantJoins(t, server, 0)
		})
	}
}
