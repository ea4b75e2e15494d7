package incidents

import (
	"fmt"
	"slices"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// settled gives a cluster and its client a service each, and waits for the catalog to have them.
func settled(t *testing.T, servers consultest.TestCluster, client *agent) []*agent {
	t.Helper()
	all := append(slices.Clone(servers), client)
	consultest.WantOnePool(t, all...)
	for _, a := range all {
		a.WaitLeader()
		a.WaitRegistered()
		register(t, a, "web")
	}
	for _, a := range all {
		consultest.Eventually(t, func() error {
			entries, _, err := a.API().Catalog().Service("web", "", nil)
			if err == nil && len(entries) != len(all) {
				err = fmt.Errorf("%d of %d are registered", len(entries), len(all))
			}
			return err
		})
	}
	return all
}

func TestAHealthyClusterHasNoFinding(t *testing.T) {
	t.Parallel()
	key := consultest.NewGossipKey()
	for name, c := range map[string]struct {
		cfg         config
		clientSkips []string
	}{
		"plain":        {cfg: config{}},
		"locked down":  {cfg: config{GossipKey: key, CA: consultest.NewCA(), ACL: true}},
		"auto_encrypt": {cfg: config{GossipKey: key, CA: consultest.NewCA(), ACL: true, AutoEncrypt: true}, clientSkips: []string{"raft"}},
	} {
		for _, n := range []int{1, 3} {
			t.Run(fmt.Sprint(name, " with ", n), func(t *testing.T) {
				t.Parallel()
				cfg := consultest.Steady(c.cfg)
				servers := consultest.NewCluster(t, n, cfg)
				servers[0].WaitRegistered()
				cfg.RetryJoin = servers.Targets()
				client := consultest.New(t, cfg)

				consultest.WantQuiet(t, settled(t, servers, client), func() {
					doctor(t, client).Finds(0).Skips(c.clientSkips...)
					doctor(t, servers[n-1]).Finds(0).Skips("targets")
					doctor(t, servers[0], servers.Targets()...).Finds(0).Skips()
					clitest.Run(t, "check", "--ready", "--config-dir", client.ConfigDir()).WantCode(0)
				})
			})
		}
	}
}

func TestOtherAddressesAreHealthyToo(t *testing.T) {
	t.Parallel()
	for name, cfg := range map[string]config{"IPv6": {IPv6: true}, "every address, on unusual ports": {AllAddresses: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := newServer(t, consultest.Steady(cfg))
			doctor(t, newClient(t, server, consultest.Steady(cfg)), server.Target()).Finds(0).Skips()
		})
	}
}

func TestALoneServerIsHealthy(t *testing.T) {
	t.Parallel()
	server := newServer(t, config{Name: "only"})
	server.WaitRegistered()
	bareDoctor(t, server, server.Target()).Finds(0).Skips("gossip tcp", "gossip udp", "packet size", "reachable")

	clitest.Run(t, "doctor", "--verbose", "--http-addr", server.URL()).WantCode(0).
		WantOutput("passed   raft", "only1", "healthy: no finding")
	if got := clitest.Run(t, "doctor", "--quiet", "--http-addr", server.URL()).WantCode(0); got.Stdout+got.Stderr != "" {
		t.Errorf("want silence from %s", got)
	}
	bareDoctor(t, server, "--wan").Finds(1, "error not_joined")
	consultest.WantJoins(t, server, 0)
}

// With the agent's files out of reach, what needs a secret is skipped, and nothing is tried in vain.
func TestWhatNeedsASecretIsSkipped(t *testing.T) {
	t.Parallel()
	cfg := consultest.Steady(config{GossipKey: consultest.NewGossipKey(), CA: consultest.NewCA(), ACL: true})
	servers := consultest.NewCluster(t, 1, cfg)
	// The API names the data directory, where the keyring would otherwise be found.
	cfg.Extra += "disable_keyring_file = true\n"
	client := servers.NewClient(cfg)
	all := settled(t, servers, client)
	recovery := writeFile(t, t.TempDir(), "token", consultest.RecoveryToken)
	keyFile := writeFile(t, t.TempDir(), "key", cfg.GossipKey)

	consultest.WantQuiet(t, all, func() {
		bareDoctor(t, client, "--token-file", recovery).Finds(0).
			Skips("targets", "gossip udp", "packet size", "listed", "reachable", "raft", "certificates", "catalog", "services", "token")
		bareDoctor(t, client, "--token-file", recovery, "--gossip-key-file", keyFile, servers[0].Target()).Finds(0).
			Skips("raft", "certificates", "catalog", "services", "token")

		noKey := writeFile(t, t.TempDir(), "key.hcl", `key_file = "/no/such/key.pem"`)
		doctor(t, client, "--config-file", noKey).Finds(0).Skips("targets", "raft")
		// Files that tell only part of the story, as where the agent's command line has the rest.
		part := writeFile(t, t.TempDir(), "part.hcl", fmt.Sprintf("encrypt = %q", cfg.GossipKey))
		bareDoctor(t, client, "--token-file", recovery, "--config-file", part).Finds(0).Skips("targets", "raft", "certificates", "catalog", "services", "token")
	})

	// A key that is not the agent's says nothing about the agent.
	otherKey := writeFile(t, t.TempDir(), "key", consultest.NewGossipKey())
	bareDoctor(t, client, "--token-file", recovery, "--gossip-key-file", otherKey, servers[0].Target()).Finds(0).
		Skips("targets", "gossip udp", "packet size", "listed", "reachable", "raft", "certificates", "catalog", "services", "token")

	bareDoctor(t, client).Finds(77, "error access_denied")
}

func TestTokens(t *testing.T) {
	t.Parallel()
	cfg := consultest.Steady(config{ACL: true})
	servers := consultest.NewCluster(t, 1, cfg)
	client := servers.NewClient(cfg)
	all := settled(t, servers, client)
	dir := t.TempDir()
	least := writeFile(t, dir, "least", client.NewToken(fmt.Sprintf(`agent %q { policy = "write" } node_prefix "" { policy = "read" }`, client.Name())))
	ownNode := writeFile(t, dir, "own", client.NewToken(fmt.Sprintf(`agent %[1]q { policy = "read" } node %[1]q { policy = "read" }`, client.Name())))

	consultest.WantQuiet(t, all, func() {
		bareDoctor(t, client, "--token-file", writeFile(t, dir, "recovery", consultest.RecoveryToken), servers[0].Target()).Finds(0).Skips("catalog", "services")
		bareDoctor(t, client, "--token-file", least).Finds(0, "warning token_cannot_rejoin").Says("agent_recovery").Skips("targets", "services")
		// The members that this token hides are read from the agent's gossip port.
		bareDoctor(t, client, "--token-file", ownNode).Finds(0, "warning token_cannot_rejoin").Skips("targets", "services")
	})
	// With a token that is denied, the agent's own is used to read.
	doctor(t, client, "--token-file", writeFile(t, dir, "unknown", consultest.NewNodeID())).Finds(0, "warning token_cannot_rejoin").Says("denies").Skips("targets")
}
