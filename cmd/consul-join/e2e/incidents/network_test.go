package incidents

import (
	"fmt"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

func TestBlockedGossip(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	cfg := patient(config{GossipKey: consultest.NewGossipKey()})
	server := newServer(t, cfg)
	client := newClient(t, server, cfg)
	ip, port := client.IP(), client.LANAddr().Port()

	t.Run("UDP in", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip daddr %s udp dport %d", ip, port)
		doctor(t, client).finds(0, "warning udp_blocked").says("inbound", client.LANAddr().String(), fmt.Sprint(port, "/udp"))
	})
	t.Run("UDP out", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip saddr %s udp dport %d", ip, port)
		doctor(t, client).finds(0, "warning udp_blocked").says("outbound", server.LANAddr().String()).skips("targets", "packet size", "reachable")
	})
	t.Run("UDP out, by this host", func(t *testing.T) {
		netns.Drop(t, netns.AtTheSender, "ip saddr %s udp dport %d", ip, port)
		doctor(t, client).finds(0, "warning udp_blocked").says("outbound", "own firewall")
	})
	t.Run("a small MTU", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip saddr %s udp dport %d meta length > 1420", ip, port)
		doctor(t, client).finds(0, "warning large_packets_lost").says("MTU", "1400")
	})
	t.Run("TCP out", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip saddr %s tcp dport %d", ip, port)
		doctor(t, client).finds(0, "warning tcp_blocked").says(fmt.Sprint(port, "/tcp"))
	})
}

// The agent reaches the others and itself, and nobody reaches it: a container's bridge address.
func TestAnAddressThatOnlyThisHostReaches(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	server := newServer(t, config{DefaultGossip: true})
	client := newClient(t, server, config{DefaultGossip: true})
	netns.Drop(t, netns.OnTheWay, "ip daddr %[1]s ip saddr != %[1]s meta l4proto { tcp, udp } th dport %[2]d", client.IP(), client.LANAddr().Port())

	waitLogged(t, server, "Suspect "+client.Name())
	doctor(t, client).finds(1, "error advertise_unreachable").says(client.LANAddr().String(), "advertise_addr")
	server.WaitStatus(client.Name(), consultest.Failed)
	doctor(t, client, server.Target()).finds(1, "error advertise_unreachable")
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
		doctor(t, client).finds(1, "error advertise_unreachable").says("connection refused")
	})
	t.Run("of the server", func(t *testing.T) {
		t.Parallel()
		server, client := newServer(t, config{Extra: advertising()}), consultest.New(t, config{DefaultGossip: true})
		doctor(t, client, server.Target()).finds(1, "error advertise_unreachable").says(server.LANAddr().String(), server.Name())
		client.Join(server)
		doctor(t, client, server.Target()).finds(1, "error advertise_unreachable")
	})
}

func TestAClosedRPCPort(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	servers := consultest.NewCluster(t, 3, patient(config{}))
	client := newClient(t, servers[0], patient(config{}))
	consultest.WantOnePool(t, client, servers[0], servers[1], servers[2])
	port := servers[0].RPCAddr().Port()

	t.Run("of one server", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip saddr %s ip daddr %s tcp dport %d", client.IP(), servers[1].IP(), port)
		doctor(t, client).finds(0, "warning rpc_unreachable").says(servers[1].RPCAddr().String())
	})
	t.Run("of all", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip saddr %s tcp dport %d", client.IP(), port)
		doctor(t, client).finds(1, "error rpc_unreachable").says(servers[0].Name(), servers[1].Name(), servers[2].Name(), fmt.Sprint(port, "/tcp"))
		run(t, "check", "--ready", "--http-addr", client.URL(), servers[0].Target()).finds(1, "error rpc_unreachable").says("doctor")
	})
	t.Run("and all else", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip saddr %[1]s ip daddr != %[1]s meta l4proto { tcp, udp } th dport { %d, %d }", client.IP(), port, client.LANAddr().Port())
		// At its own deadline, with every probe timing out.
		decode(t, clitest.Run(t, "doctor", "--json", "--config-dir", client.ConfigDir())).finds(1, "error rpc_unreachable")
	})
}

func TestAnotherDatacenter(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	ca := consultest.NewCA()
	here, there := newServer(t, patient(config{CA: ca})), newServer(t, patient(config{CA: ca, Datacenter: "dc2"}))
	here.JoinWAN(there)
	there.WaitWANAlive(2)
	waitRegistered(t, here)
	wantQuiet(t, []*agent{here, there}, func() {
		doctor(t, here).finds(0)
		doctor(t, here, "--wan", there.WANAddr().String()).finds(0).skips()
	})

	lift := netns.Drop(t, netns.OnTheWay, "ip saddr %s ip daddr %s tcp dport %d", here.IP(), there.IP(), there.RPCAddr().Port())
	doctor(t, here).finds(1, "error rpc_unreachable").says(there.RPCAddr().String())
	lift()
	netns.Drop(t, netns.OnTheWay, "ip saddr %s udp dport %d", here.IP(), there.WANAddr().Port())
	doctor(t, here, "--wan").finds(0, "warning udp_blocked").says(there.WANAddr().String())
}

// Behind a NAT that does not turn packets back, a server can't reach what it advertises, and all others can.
func TestAServerThatCannotReachItselfIsHealthy(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	server := newServer(t, patient(config{}))
	newClient(t, server, patient(config{}))
	waitRegistered(t, server)
	netns.Drop(t, netns.OnTheWay, "ip saddr %[1]s ip daddr %[1]s", server.IP())
	doctor(t, server).finds(0)
}

func TestAMemberThatAnswersNothing(t *testing.T) {
	t.Parallel()
	slow := config{DefaultGossip: true, Extra: "gossip_lan { suspicion_mult = 60 }"}
	server := newServer(t, slow)
	frozen := newClient(t, server, slow)
	frozen.Freeze()
	doctor(t, server).finds(0, "warning member_unreachable").says(frozen.Name())
	bareDoctor(t, frozen).finds(69, "error agent_unreachable").says("frozen")
}
