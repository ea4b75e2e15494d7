package incidents

import (
	"fmt"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

func TestBlockedGossip(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	cfg := consultest.Steady(config{GossipKey: consultest.NewGossipKey()})
	server := newServer(t, cfg)
	client := newClient(t, server, cfg)
	ip, port := client.IP(), client.LANAddr().Port()

	t.Run("UDP in", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip daddr %s udp dport %d", ip, port)
		doctor(t, client).Finds(0, "warning udp_blocked").Says("inbound", client.LANAddr().String(), fmt.Sprint(port, "/udp"))
		// Consul's probe falls back on TCP, so its log is the only other sign.
		server.WaitLogged("Was able to connect to " + client.Name())
		if log := server.Log(); strings.Contains(log, "Suspect "+client.Name()) {
			t.Errorf("the agent was doubted:\n%s", log)
		}
	})
	t.Run("UDP out", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip saddr %s udp dport %d", ip, port)
		doctor(t, client).Finds(0, "warning udp_blocked").Says("outbound", server.LANAddr().String()).Skips("targets", "packet size", "reachable")
	})
	t.Run("UDP out, by this host", func(t *testing.T) {
		netns.Drop(t, netns.AtTheSender, "ip saddr %s udp dport %d", ip, port)
		doctor(t, client).Finds(0, "warning udp_blocked").Says("outbound", "own firewall")
	})
	t.Run("a small MTU", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip saddr %s udp dport %d meta length > 1420", ip, port)
		doctor(t, client).Finds(0, "warning large_packets_lost").Says("MTU", "1400")
	})
	t.Run("TCP out", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip saddr %s tcp dport %d", ip, port)
		doctor(t, client).Finds(0, "warning tcp_blocked").Says(fmt.Sprint(port, "/tcp"))
	})
}

// The agent reaches the others and itself, and nobody reaches it: a container's bridge address.
func TestAnAddressThatOnlyThisHostReaches(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	server := newServer(t, config{DefaultGossip: true})
	client := newClient(t, server, config{DefaultGossip: true})
	netns.Drop(t, netns.OnTheWay, "ip daddr %[1]s ip saddr != %[1]s meta l4proto { tcp, udp } th dport %[2]d", client.IP(), client.LANAddr().Port())

	server.WaitLogged("Suspect " + client.Name())
	doctor(t, client).Finds(1, "error advertise_unreachable").Says(client.LANAddr().String(), "advertise_addr")
	server.WaitStatus(client.Name(), consultest.Failed)
	doctor(t, client, server.Target()).Finds(1, "error advertise_unreachable")
}

func TestAWrongAdvertiseAddress(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	advertising := func() string { return fmt.Sprintf("advertise_addr = %q", consultest.NewAddr(t).Addr()) }

	t.Run("of this agent", func(t *testing.T) {
		t.Parallel()
		server, client := newServer(t, config{DefaultGossip: true}), consultest.New(t, config{DefaultGossip: true, Extra: advertising()})
		client.Join(server)
		client.WaitLeader()
		doctor(t, client).Finds(1, "error advertise_unreachable").Says("connection refused", "ports.serf_lan")
	})
	t.Run("of the server", func(t *testing.T) {
		t.Parallel()
		server, client := newServer(t, config{Extra: advertising()}), consultest.New(t, config{DefaultGossip: true})
		doctor(t, client, server.Target()).Finds(1, "error advertise_unreachable").Says(server.LANAddr().String(), server.Name())
		client.Join(server)
		doctor(t, client, server.Target()).Finds(1, "error advertise_unreachable")
	})
}

func TestAClosedRPCPort(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	servers := consultest.NewCluster(t, 3, consultest.Steady(config{}))
	client := newClient(t, servers[0], consultest.Steady(config{}))
	consultest.WantOnePool(t, client, servers[0], servers[1], servers[2])
	port := servers[0].RPCAddr().Port()

	t.Run("of one server", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip saddr %s ip daddr %s tcp dport %d", client.IP(), servers[1].IP(), port)
		doctor(t, client).Finds(0, "warning rpc_unreachable").Says(servers[1].RPCAddr().String())
	})
	t.Run("of all", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip saddr %s tcp dport %d", client.IP(), port)
		doctor(t, client).Finds(1, "error rpc_unreachable").Says(servers[0].Name(), servers[1].Name(), servers[2].Name(), fmt.Sprint(port, "/tcp"))
		run(t, "check", "--ready", "--http-addr", client.URL(), servers[0].Target()).Finds(1, "error rpc_unreachable").Says("doctor")
	})
	t.Run("and all else", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip saddr %[1]s ip daddr != %[1]s meta l4proto { tcp, udp } th dport { %d, %d }", client.IP(), port, client.LANAddr().Port())
		// At its own deadline, with every probe timing out.
		decode(t, clitest.Run(t, "doctor", "--json", "--config-dir", client.ConfigDir())).Finds(1,
			"error rpc_unreachable").Says("cut off")
	})
}

func TestAServerThatDoesNotHearFromItsLeader(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	servers := consultest.NewCluster(t, 3, consultest.Steady(config{}))
	leader, follower := servers.LeaderAndFollower()
	follower.WaitRegistered()
	netns.Drop(t, netns.OnTheWay, "ip daddr %[1]s ip saddr != %[1]s tcp dport %d", follower.IP(), follower.RPCAddr().Port())
	follower.WaitLeaderless()
	doctor(t, follower).Finds(1, "error no_leader").Says("does not hear from", leader.RPCAddr().String())
}

func TestATargetWithNoRoute(t *testing.T) {
	t.Parallel()
	netns.Need(t) // which has only loopback
	doctor(t, consultest.New(t, config{}), "192.0.2.1").Finds(1, "error dial_failed").Says("unreachable")
}

func TestAnotherDatacenter(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	ca := consultest.NewCA()
	here, there := newServer(t, consultest.Steady(config{CA: ca})), newServer(t, consultest.Steady(config{CA: ca, Datacenter: "dc2"}))
	here.JoinWAN(there)
	there.WaitWANAlive(2)
	here.WaitRegistered()
	there.WaitRegistered()
	consultest.WantQuiet(t, []*agent{here, there}, func() {
		doctor(t, here).Finds(0)
		doctor(t, here, "--wan", there.WANAddr().String()).Finds(0).Skips()
	})

	lift := netns.Drop(t, netns.OnTheWay, "ip saddr %s ip daddr %s tcp dport %d", here.IP(), there.IP(), there.RPCAddr().Port())
	doctor(t, here).Finds(1, "error rpc_unreachable").Says(there.RPCAddr().String())
	lift()
	netns.Drop(t, netns.OnTheWay, "ip saddr %s udp dport %d", here.IP(), there.WANAddr().Port())
	doctor(t, here, "--wan").Finds(0, "warning udp_blocked").Says(there.WANAddr().String())
}

func TestADatacenterThatHasFailed(t *testing.T) {
	t.Parallel()
	here, there := newServer(t, config{ACL: true}), newServer(t, config{Datacenter: "dc2"})
	here.JoinWAN(there)
	here.WaitRegistered()
	ownNode := here.NewToken(fmt.Sprintf(`agent %[1]q { policy = "read" } node %[1]q { policy = "read" }`, here.Name()))
	there.Kill()
	here.WaitWANAlive(1)
	for _, args := range [][]string{nil, {"--wan"}} {
		doctor(t, here, args...).Finds(1, "error rpc_unreachable").Says("dc2", there.WANAddr().String(), "force-leave")
	}
	run(t, "survey", "--wan", here.WANAddr().String()).Finds(1, "error rpc_unreachable").Says("dc2")
	bareDoctor(t, here, "--token", ownNode).Finds(0, "warning token_cannot_rejoin").
		Skips("targets", "gossip tcp", "gossip udp", "packet size", "reachable", "wan rpc")
}

// Behind a NAT that does not turn packets back, a server can't reach what it advertises, and all others can.
func TestAServerThatCannotReachItselfIsHealthy(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	server := newServer(t, consultest.Steady(config{}))
	newClient(t, server, consultest.Steady(config{}))
	server.WaitRegistered()
	netns.Drop(t, netns.OnTheWay, "ip saddr %[1]s ip daddr %[1]s", server.IP())
	doctor(t, server).Finds(0)
}

func TestAMemberThatAnswersNothing(t *testing.T) {
	t.Parallel()
	slow := config{DefaultGossip: true, Extra: "gossip_lan { suspicion_mult = 60 }"}
	server := newServer(t, slow)
	frozen := newClient(t, server, slow)
	frozen.Freeze()
	doctor(t, server).Finds(0, "warning member_unreachable").Says(frozen.Name())
	bareDoctor(t, frozen).Finds(69, "error agent_unreachable").Says("frozen")
}

// The follower still names it, since it waits far longer than usual before it gives a leader up.
func TestAFrozenLeader(t *testing.T) {
	t.Parallel()
	slow := config{DefaultGossip: true, Extra: "gossip_lan { suspicion_mult = 60 }\n"}
	leader := newServer(t, slow)
	client := newClient(t, leader, slow)
	slow.Server, slow.Extra = true, slow.Extra+"performance { raft_multiplier = 10 }"
	follower := newClient(t, leader, slow)
	client.WaitStatus(follower.Name(), consultest.Alive)
	leader.Freeze()
	doctor(t, client).Finds(1, "error rpc_unreachable").Says(leader.RPCAddr().String(), "paused")
}
