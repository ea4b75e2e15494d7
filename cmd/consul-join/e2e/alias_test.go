package e2e

import (
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// wantConvergence asserts that one join settles the matter for good.
func wantConvergence(t *testing.T, client *agent, alias netip.AddrPort, flags ...string) {
	t.Helper()
	args := with(flags, alias.String())
	ensure(t, client, args...).joins()
	check(t, client, args...).isJoined().finds(alias, "alias")
	client.WaitLeader()
	ensure(t, client, args...).isJoined().atOnce()
	wantJoins(t, client, 1)
}

func secondAddress(t *testing.T, server *agent) netip.AddrPort {
	t.Helper()
	consultest.NeedOwnIPs(t)
	return netip.AddrPortFrom(consultest.NewAddr(t).Addr(), server.LANAddr().Port())
}

// hideKeyring leaves the agent as a user who can't read its files finds it.
func hideKeyring(t *testing.T, a *agent) {
	t.Helper()
	if err := os.Remove(filepath.Join(a.DataDir(), "serf", "local.keyring")); err != nil {
		t.Fatal(err)
	}
}

func TestTargetIsALoadBalancer(t *testing.T) {
	t.Parallel()
	cluster, client := consultest.NewCluster(t, 3, config{}), newClient(t)
	wantConvergence(t, client, newBalancer(t, 0, cluster...).Addr())
	wantOnePool(t, append(cluster, client)...)
}

func TestTargetIsAMembersSecondAddress(t *testing.T) {
	t.Parallel()
	server := newServer(t, config{AllAddresses: true})
	wantConvergence(t, newClient(t), secondAddress(t, server))
}

func TestEncryptedAliasWithTheAgentsKeyringReadable(t *testing.T) {
	t.Parallel()
	key := consultest.NewGossipKey()
	server := newServer(t, config{GossipKey: key, AllAddresses: true})
	wantConvergence(t, consultest.New(t, config{GossipKey: key}), newBalancer(t, 0, server).Addr())
	wantConvergence(t, consultest.New(t, config{GossipKey: key}), secondAddress(t, server))
}

func TestEncryptedAliasWithAGossipKeyFile(t *testing.T) {
	t.Parallel()
	key := consultest.NewGossipKey()
	server := newServer(t, config{GossipKey: key})
	alias := newBalancer(t, 0, server).Addr()
	for _, keyFile := range []string{writeFile(t, "\ufeff "+key+"\r\n"), filepath.Join(server.DataDir(), "serf", "local.keyring")} {
		client := consultest.New(t, config{GossipKey: key})
		hideKeyring(t, client)
		wantConvergence(t, client, alias, "--gossip-key-file", keyFile)
		explain(t, client, "--verbose", "--gossip-key-file", keyFile, alias.String()).isJoined().result.WantNoOutput(key)
	}
}

func TestEncryptedAliasWithNoKey(t *testing.T) {
	t.Parallel()
	cfg := config{GossipKey: consultest.NewGossipKey()}
	server, client := newServer(t, cfg), consultest.New(t, cfg)
	hideKeyring(t, client)
	balancer := newBalancer(t, 0, server)
	target := balancer.Addr().String()

	ensure(t, client, target).joins()
	client.WaitLeader()
	check(t, client, target).exits(78, "unconfirmed").says("--gossip-key-file", "--require server")
	check(t, client, "--require", "server", target).isJoined()
	ensure(t, client, "--require", "server", target).isJoined()
	wantJoins(t, client, 1)
	if got := balancer.DataConns(); got != 1 {
		t.Errorf("%d connections carried data, want only the join: without a key there is nothing to say", got)
	}
}

func TestLoadBalancerLeadsBackToThisAgent(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, config{}), newClient(t)
	mirror := newBalancer(t, 0, client).Addr()
	ensure(t, client, "--retry-max", "2", mirror.String()).exits(1, "not_joined").finds(mirror, "way_back")
	wantJoins(t, client, 0)

	// Whatever number of connections a round makes, some round meets the server.
	mixed := newBalancer(t, 0, client, client, server, server, server).Addr()
	ensure(t, client, mixed.String()).joins()
	wantOnePool(t, server, client)
}
