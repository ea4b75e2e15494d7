package incidents

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

func TestTargetsOfALoneAgent(t *testing.T) {
	t.Parallel()
	server := newServer(t, config{DefaultGossip: true})
	member := newClient(t, server, config{DefaultGossip: true})
	lone, dead := consultest.New(t, config{}), consultest.NewAddr(t).String()

	doctor(t, lone).Finds(1, "error no_servers").Says("alone")
	doctor(t, lone, server.Target()).Finds(1, "error join_needed").Says("ensure")
	doctor(t, lone, server.Target(), dead).Finds(1, "error join_needed", "warning connection_refused")
	doctor(t, lone, dead).Finds(1, "error connection_refused").Says(dead)
	doctor(t, lone, netfault.BlackHole(t, consultest.NewAddr(t)).Addr().String()).Finds(1, "error no_answer")
	doctor(t, lone, "--allow-cidr", "192.0.2.0/24", server.Target()).Finds(1, "error not_allowed").Says(server.LANAddr().String())
	doctor(t, lone, "file="+filepath.Join(t.TempDir(), "absent")).Finds(1, "error unresolved")
	doctor(t, lone, server.WANAddr().String()).Finds(1, "error wrong_pool")
	doctor(t, lone, server.HTTPAddr().String()).Finds(1, "error not_gossip_port")
	doctor(t, lone, "--wan").Finds(1, "error wan_unavailable")
	doctor(t, member, dead).Finds(0, "warning connection_refused")
	doctor(t, member, "--require", "all", server.Target(), dead).Finds(1, "error require_unmet", "warning connection_refused")
	clitest.Run(t, "doctor", "--config-dir", lone.ConfigDir(), "no such target!").WantCode(64)
	consultest.WantJoins(t, lone, 0)
	if got := server.Members().Status(lone.Name()); got != consultest.Absent {
		t.Errorf("looking made the agent %s in the server's pool", got)
	}

	for code, cfg := range map[string]config{
		"wrong_datacenter": {Datacenter: "dc2"},
		"wrong_gossip_key": {GossipKey: consultest.NewGossipKey()},
		"name_conflict":    {Name: member.Name()},
		"node_id_conflict": {NodeID: member.NodeID()},
	} {
		t.Run(code, func(t *testing.T) {
			stranger := consultest.NewUnstarted(t, cfg)
			// The files alone show it, before the agent has ever run.
			doctor(t, stranger, server.Target()).Finds(69, "error agent_not_running", "error "+code)
			stranger.Start()
			doctor(t, stranger, server.Target()).Finds(1, "error "+code)
		})
	}
}

func TestTargetsOfAnAgentThatHasLostItsServers(t *testing.T) {
	t.Parallel()
	// An agent may write its entry at any time, and holds back its account while that waits for a leader.
	impatient := config{Extra: `performance { rpc_hold_timeout = "10ms" }`}
	servers, other := consultest.NewCluster(t, 2, impatient), newServer(t, config{})
	client, survivor := newClient(t, servers[0], impatient), servers[1]
	client.WaitLogged("Synced node info")
	servers[0].Kill()
	survivor.WaitStatus(servers[0].Name(), consultest.Failed)
	survivor.WaitLeaderless()
	stalling := netfault.Stall(t, consultest.NewAddr(t)).Addr().String()
	doctor(t, survivor, "--timeout", "10s", stalling).Finds(1, "error quorum_lost", "warning unconfirmed")

	survivor.Freeze()
	client.WaitStatus(survivor.Name(), consultest.Failed)
	doctor(t, client, "--timeout", "10s", other.Target()).Finds(1, "error servers_paused").Says(survivor.Name())
	consultest.WantJoins(t, client, 0)
}

// Its write waits for the frozen server, and holds the lock that its account needs.
func TestAnAgentThatWaitsForAFrozenServer(t *testing.T) {
	t.Parallel()
	server, other := newServer(t, config{}), newServer(t, config{})
	client := newClient(t, server, config{})
	register(t, client, "first")
	server.Freeze()
	go func() { _ = client.API().Agent().ServiceRegister(&api.AgentServiceRegistration{Name: "second"}) }()
	client.WaitStatus(server.Name(), consultest.Failed)
	found := doctor(t, client, other.Target()).Finds(1, "error no_servers").Says(server.Name())
	found.Skips("agent", "targets", "listed", "reachable", "rpc", "raft", "catalog", "services")
}

func TestAnAgentThatIsLeaving(t *testing.T) {
	t.Parallel()
	// A server keeps its API open for this long after it has left the pool.
	leaver := newClient(t, newServer(t, config{}), config{Server: true, Extra: `performance { leave_drain_time = "5m" }`})
	go func() { _ = leaver.API().Agent().Leave() }()
	leaver.WaitLogged("Waiting to drain RPC traffic")
	doctor(t, leaver).Finds(1, "error agent_left")
}

func TestAnAgentThatTheClusterDoesNotList(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	server := newServer(t, config{})
	client := newClient(t, server, config{DefaultGossip: true})
	old := client.LANAddr()

	t.Run("a twin", func(t *testing.T) {
		twin := consultest.New(t, config{Name: client.Name(), DefaultGossip: true})
		twin.Join(server)
		// After a lost conflict its gossip is shut down, and its list stays as it was.
		twin.WaitLogged("minority in name conflict resolution")
		doctor(t, twin).Finds(1, "error name_conflict").Says(old.String())
	})

	t.Run("a clone", func(t *testing.T) {
		clone := consultest.New(t,
			config{Name: client.Name(), NodeID: client.NodeID(), RetryJoin: []string{server.Target()}, DefaultGossip: true})
		clone.WaitLogged("minority in name conflict resolution")
		doctor(t, clone).Finds(1, "error name_conflict").Says(old.String(), "clone")
		run(t, "check", "--config-dir", clone.ConfigDir()).Finds(78, "error name_conflict")
	})

	client.Move()
	server.WaitStatus(client.Name(), consultest.Failed)
	client.Start()
	client.Join(server)
	doctor(t, client).Finds(1, "error not_listed").Says(old.String(), "30s")
	if got := server.Members().Status(client.Name()); got != consultest.Failed {
		t.Errorf("looking made the agent %s in the server's pool", got)
	}
}

// Each server has let in one of two clones before it heard of the other.
func TestTwoOtherMembersShareAnID(t *testing.T) {
	t.Parallel()
	id := consultest.NewNodeID()
	server := newServer(t, config{DefaultGossip: true})
	witness := newClient(t, server, config{DefaultGossip: true})
	original := consultest.New(t, config{NodeID: id, DefaultGossip: true})
	original.Join(server)
	clone := consultest.New(t, config{NodeID: id, DefaultGossip: true})
	_ = clone.Agent.Join(server.Agent) // the clone refuses the list, but the server has let it in
	witness.WaitAlive(4)
	doctor(t, witness).FailsWith("node_id_conflict").Says(original.Name(), clone.Name(), id)
}

// Gossip tells the two apart, and the catalog does not.
func TestTwoOtherMembersShareAName(t *testing.T) {
	t.Parallel()
	server := newServer(t, config{DefaultGossip: true})
	for _, name := range []string{"web", "WEB"} {
		consultest.New(t, config{Name: name, DefaultGossip: true}).Join(server)
	}
	server.WaitAlive(3)
	server.WaitRegistered()
	doctor(t, server).Finds(1, "error name_conflict").Says("web (", "WEB (", "node_name")
	run(t, "survey", server.LANAddr().String()).Finds(1, "error name_conflict")
}

func TestAReimagedHost(t *testing.T) {
	t.Parallel()
	// It is back before anyone has marked it failed, so the catalog keeps its old ID.
	slow := config{DefaultGossip: true, Extra: "gossip_lan { suspicion_mult = 60 }"}
	server := newServer(t, slow)
	client := newClient(t, server, slow)
	oldID := client.NodeID()
	client.Wipe()
	client.Start()
	client.Join(server)
	client.WaitLeader()
	register(t, client, "web")
	doctor(t, client).Finds(1, "error node_id_mismatch").Says(oldID, client.NodeID())
}

func TestServicesThatTheAgentMayNotRegister(t *testing.T) {
	t.Parallel()
	server := newServer(t, config{ACL: true, DefaultGossip: true})
	readOnly := server.NewToken(`node_prefix "" { policy = "read" } service_prefix "" { policy = "read" }`)
	client := newClient(t, server, config{ACL: true, DefaultGossip: true, Extra: fmt.Sprintf("acl { tokens { agent = %q } }\nservice { name = \"web\" }", readOnly)})
	doctor(t, client).Finds(1, "error not_registered").Says("web", "acl.tokens.default")

	// These can't read the catalog either, and must not take it for empty.
	for hint, acls := range map[string]bool{"give it no token": true, "acl.enabled off": false} {
		// It outlives the subtest, or the other one's doctor would meet a member that has just died.
		client := newClient(t, server, config{ACL: acls, DefaultGossip: true, Extra: `
			acl { tokens { agent = "" } }
			service { name = "web" }`})
		t.Run(hint, func(t *testing.T) {
			t.Parallel()
			if got := doctor(t, client); acls { // the agent itself hides the service from the token that registers it
				got.Finds(1, "error not_registered").Says("web", "acl.tokens.default").Result.WantOutput(hint)
			} else {
				got.Finds(0).Skips("targets", "catalog", "services").Result.WantOutput(hint)
			}
			doctor(t, client, "--token", consultest.ManagementToken).FailsWith("not_registered").Says("web")
			run(t, "check", "--config-dir", client.ConfigDir(), server.Target()).Finds(0)
		})
	}
}

func TestAMissedKeyRotation(t *testing.T) {
	t.Parallel()
	cfg := config{GossipKey: consultest.NewGossipKey()}
	server := newServer(t, cfg)
	client := newClient(t, server, cfg)
	client.Kill()
	server.WaitStatus(client.Name(), consultest.Failed)
	next, keyring := consultest.NewGossipKey(), server.API().Operator()
	for _, step := range []struct {
		do  func(string, *api.WriteOptions) error
		key string
	}{{keyring.KeyringInstall, next}, {keyring.KeyringUse, next}, {keyring.KeyringRemove, cfg.GossipKey}} {
		consultest.Eventually(t, func() error { return step.do(step.key, nil) })
	}

	// Its stored keyring overrides the corrected setting.
	writeFile(t, client.ConfigDir(), "30-key.hcl", fmt.Sprintf("encrypt = %q", next))
	client.Start()
	doctor(t, client, server.Target()).Finds(1, "error wrong_gossip_key").Says("keyring").Result.WantNoOutput(next, cfg.GossipKey)
	doctor(t, server).Finds(0, "warning stale_encrypt").Says("local.keyring").Result.WantNoOutput(next, cfg.GossipKey)
}

func TestAnAgentThatDoesNotRun(t *testing.T) {
	t.Parallel()
	cfg := config{GossipKey: consultest.NewGossipKey(), CA: consultest.NewCA(), AutoEncrypt: true, DefaultGossip: true}
	server := newServer(t, cfg)
	server.WaitRegistered()
	cfg.RetryJoin = []string{server.Target()}

	withCertificate := cfg
	withCertificate.AutoEncrypt = false
	stopped := consultest.NewUnstarted(t, withCertificate)
	consultest.WantQuiet(t, []*agent{server}, func() {
		doctor(t, stopped).Finds(69, "error agent_not_running").Says("log").Skips("listed", "reachable", "catalog", "services")
		bareDoctor(t, stopped, server.Target()).Finds(69, "error agent_not_running")
	})
	clitest.Run(t, "doctor", "--healthcheck", "--config-dir", stopped.ConfigDir()).WantCode(1)

	// An agent that runs, with its API elsewhere, is not said to be stopped.
	doctor(t, server, "--http-addr", netip.AddrPortFrom(server.IP(), 1).String()).
		Finds(69, "error agent_unreachable").Says("so the agent is running")

	t.Run("for want of a certificate", func(t *testing.T) {
		cfg.CA = consultest.NewCA()
		waiting := consultest.NewUnstarted(t, cfg)
		waiting.StartInBackground()
		server.WaitLogged("tls: bad certificate")
		doctor(t, waiting).Finds(69, "error awaiting_certificate", "error rpc_tls")
	})
}
