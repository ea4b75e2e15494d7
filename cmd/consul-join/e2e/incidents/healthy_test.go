package incidents

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

var complaint = regexp.MustCompile(`(?m)^.*\[(WARN|ERR|ERROR)\].*$`)

// wantQuiet fails the test if an agent logs a warning or an error during work.
func wantQuiet(t *testing.T, agents []*agent, work func()) {
	t.Helper()
	var before []int
	for _, a := range agents {
		before = append(before, len(a.Log()))
	}
	work()
	for i, a := range agents {
		a.Members() // a round trip, so that what was caused has been written
		if lines := complaint.FindAllString(a.Log()[before[i]:], -1); len(lines) > 0 {
			t.Errorf("%s logged:\n%s", a.Name(), strings.Join(lines, "\n"))
		}
	}
}

// settled gives a cluster and its client a service each, and waits for the catalog to have them.
func settled(t *testing.T, servers consultest.TestCluster, client *agent) []*agent {
	t.Helper()
	all := append(slices.Clone(servers), client)
	consultest.WantOnePool(t, all...)
	for _, a := range all {
		a.WaitLeader()
		waitRegistered(t, a)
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
				cfg := patient(c.cfg)
				servers := consultest.NewCluster(t, n, cfg)
				waitRegistered(t, servers[0])
				cfg.RetryJoin = servers.Targets()
				client := consultest.New(t, cfg)

				wantQuiet(t, settled(t, servers, client), func() {
					doctor(t, client).finds(0).skips(c.clientSkips...)
					doctor(t, servers[n-1]).finds(0).skips("targets")
					doctor(t, servers[0], servers.Targets()...).finds(0).skips()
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
			server := newServer(t, patient(cfg))
			doctor(t, newClient(t, server, patient(cfg)), server.Target()).finds(0).skips()
		})
	}
}

func TestALoneServerIsHealthy(t *testing.T) {
	t.Parallel()
	server := newServer(t, config{Name: "only"})
	waitRegistered(t, server)
	bareDoctor(t, server, server.Target()).finds(0).skips("gossip tcp", "gossip udp", "packet size", "reachable")

	clitest.Run(t, "doctor", "--http-addr", server.URL()).WantCode(0).WantOutput("passed   raft", "only1", "healthy: no finding")
	if got := clitest.Run(t, "doctor", "--quiet", "--http-addr", server.URL()).WantCode(0); got.Stdout+got.Stderr != "" {
		t.Errorf("want silence from %s", got)
	}
	bareDoctor(t, server, "--wan").finds(1, "error not_joined")
	consultest.WantJoins(t, server, 0)
}

// With the agent's files out of reach, what needs a secret is skipped, and nothing is tried in vain.
func TestWhatNeedsASecretIsSkipped(t *testing.T) {
	t.Parallel()
	cfg := patient(config{GossipKey: consultest.NewGossipKey(), CA: consultest.NewCA(), ACL: true})
	servers := consultest.NewCluster(t, 1, cfg)
	// The API names the data directory, where the keyring would otherwise be found.
	cfg.Extra += "disable_keyring_file = true\n"
	client := servers.NewClient(cfg)
	all := settled(t, servers, client)
	recovery := writeFile(t, t.TempDir(), "token", consultest.RecoveryToken)
	keyFile := writeFile(t, t.TempDir(), "key", cfg.GossipKey)

	wantQuiet(t, all, func() {
		bareDoctor(t, client, "--token-file", recovery).finds(0).
			skips("targets", "gossip udp", "packet size", "listed", "reachable", "raft", "certificates", "catalog", "services", "token")
		bareDoctor(t, client, "--token-file", recovery, "--gossip-key-file", keyFile, servers[0].Target()).finds(0).
			skips("raft", "certificates", "catalog", "services", "token")

		noKey := writeFile(t, t.TempDir(), "key.hcl", `key_file = "/no/such/key.pem"`)
		doctor(t, client, "--config-file", noKey).finds(0).skips("targets", "raft")
		// Files that tell only part of the story, as where the agent's command line has the rest.
		part := writeFile(t, t.TempDir(), "part.hcl", fmt.Sprintf("encrypt = %q", cfg.GossipKey))
		bareDoctor(t, client, "--token-file", recovery, "--config-file", part).finds(0).skips("targets", "raft", "certificates", "catalog", "services", "token")
	})

	// A key that is not the agent's says nothing about the agent.
	otherKey := writeFile(t, t.TempDir(), "key", consultest.NewGossipKey())
	bareDoctor(t, client, "--token-file", recovery, "--gossip-key-file", otherKey, servers[0].Target()).finds(0).
		skips("targets", "gossip udp", "packet size", "listed", "reachable", "raft", "certificates", "catalog", "services", "token")

	bareDoctor(t, client).finds(77, "error access_denied")
}

func TestTokens(t *testing.T) {
	t.Parallel()
	cfg := patient(config{ACL: true})
	servers := consultest.NewCluster(t, 1, cfg)
	client := servers.NewClient(cfg)
	all := settled(t, servers, client)
	dir := t.TempDir()
	least := writeFile(t, dir, "least", client.NewToken(fmt.Sprintf(`agent %q { policy = "write" } node_prefix "" { policy = "read" }`, client.Name())))
	ownNode := writeFile(t, dir, "own", client.NewToken(fmt.Sprintf(`agent %[1]q { policy = "read" } node %[1]q { policy = "read" }`, client.Name())))

	wantQuiet(t, all, func() {
		bareDoctor(t, client, "--token-file", writeFile(t, dir, "recovery", consultest.RecoveryToken), servers[0].Target()).finds(0).skips("catalog", "services")
		bareDoctor(t, client, "--token-file", least).finds(0, "warning token_cannot_rejoin").says("agent_recovery").skips("targets", "services")
		// The members that this token hides are read from the agent's gossip port.
		bareDoctor(t, client, "--token-file", ownNode).finds(0, "warning token_cannot_rejoin").skips("targets", "services")
	})
	// With a token that is denied, the agent's own is used to read.
	doctor(t, client, "--token-file", writeFile(t, dir, "unknown", consultest.NewNodeID())).finds(0, "warning token_cannot_rejoin").says("denies").skips("targets")
}
