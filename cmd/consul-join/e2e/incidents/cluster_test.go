package incidents

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

// pool starts agents, and joins them, without waiting for a leader.
func pool(t *testing.T, configs ...config) []*agent {
	t.Helper()
	var agents []*agent
	for i, cfg := range configs {
		cfg.DefaultGossip = true
		if agents = append(agents, consultest.New(t, cfg)); i > 0 {
			agents[i].Join(agents[0])
		}
	}
	consultest.WantOnePool(t, agents...)
	return agents
}

func TestNoServers(t *testing.T) {
	t.Parallel()
	clients := pool(t, config{}, config{})
	doctor(t, clients[0]).Finds(1, "error no_servers").Says("2 alive members")
	run(t, "check", "--http-addr", clients[0].URL(), clients[1].Target()).Finds(0, "error no_servers")

	clitest.Run(t, "doctor", "--config-dir", clients[0].ConfigDir()).WantCode(1).
		WantOutput("error no_servers: ", "  fix: ", "unhealthy: 1 error").WantNoOutput("passed  ", "skipped  ", "using ")
	clitest.Run(t, "doctor", "--verbose", "--config-dir", clients[0].ConfigDir()).WantCode(1).
		WantOutput("passed   agent", "failed   servers", "error no_servers: ")
	if got := clitest.Run(t, "doctor", "--quiet", "--config-dir", clients[0].ConfigDir()).WantCode(1).WantOutput("no_servers"); got.Stdout != "" {
		t.Errorf("want only standard error from %s", got)
	}
}

func TestAClusterThatNeverBootstraps(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		servers    []config
		code, says string
	}{
		"too few":     {[]config{{BootstrapExpect: 3}}, "awaiting_servers", "1 of 3"},
		"they differ": {[]config{{Name: "a", BootstrapExpect: 2}, {Name: "b", BootstrapExpect: 3}}, "bootstrap_conflict", "a has 2, b has 3"},
		"none is set": {[]config{{Server: true}, {Server: true}}, "bootstrap_conflict", "no server is set to bootstrap"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			agents := pool(t, append(c.servers, config{})...)
			server, client := agents[0], agents[len(agents)-1]
			doctor(t, server).Finds(1, "error "+c.code).Says(c.says)
			doctor(t, client, server.Target()).Finds(1, "error "+c.code).Says(c.says)
			clitest.Run(t, "explain", "--http-addr", client.URL(), server.Target()).WantCode(0).WantOutput(c.code, c.says, "doctor").WantNoOutput("nothing to do")
		})
	}
}

func TestLostQuorum(t *testing.T) {
	t.Parallel()
	servers := consultest.NewCluster(t, 3, config{Extra: "autopilot { cleanup_dead_servers = false }"})
	client := newClient(t, servers[0], config{})
	for _, server := range servers[1:] {
		server.Kill()
	}
	for _, a := range []*agent{servers[0], client} {
		a.WaitStatus(servers[1].Name(), consultest.Failed)
		a.WaitStatus(servers[2].Name(), consultest.Failed)
		a.WaitLeaderless()
		doctor(t, a).Finds(1, "error quorum_lost").Says("1 of 3", servers[1].Name(), servers[2].Name(), "peers.json", "lost")
	}
	doctor(t, servers[0], servers.Targets()...).Finds(1, "error quorum_lost", "warning connection_refused")
	run(t, "explain", "--http-addr", client.URL(), servers[0].Target()).Finds(0, "error quorum_lost").Says(servers[1].Name())

	// Until its write times out, the agent holds a lock that its account of itself needs.
	writing := make(chan error, 1)
	go func() { writing <- client.API().Agent().ServiceRegister(&api.AgentServiceRegistration{Name: "web"}) }()
	consultest.Eventually(t, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		if _, err := client.API().Raw().Query("/v1/agent/self", new(struct{}), new(api.QueryOptions).WithContext(ctx)); err == nil && len(writing) == 0 {
			return errors.New("the agent is not busy yet")
		}
		return nil
	})
	bareDoctor(t, client).Finds(1, "error quorum_lost").Says("has the most recent log")

	servers[0].Kill()
	<-writing
	client.WaitStatus(servers[0].Name(), consultest.Failed)
	doctor(t, client).Finds(1, "error no_servers").Says(servers[0].Name(), "has failed")
}

// Every server is alive and answers the client, and none reaches another.
func TestServersThatCannotElect(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	servers := consultest.NewCluster(t, 2, config{DefaultGossip: true})
	client := newClient(t, servers[0], config{DefaultGossip: true})
	client.WaitAlive(3)
	a, b := servers[0].IP(), servers[1].IP()
	netns.Drop(t, netns.OnTheWay, "ip saddr . ip daddr { %[1]s . %[2]s, %[2]s . %[1]s } tcp dport %[3]d", a, b, servers[0].RPCAddr().Port())
	servers[0].WaitLeaderless()
	servers[1].WaitLeaderless()
	doctor(t, client).Finds(1, "error no_leader").Says("2 of 2", "on each server")
	doctor(t, servers[0]).Finds(1, "error rpc_unreachable").Says(servers[1].Name())
}

func TestSplitBrain(t *testing.T) {
	t.Parallel()
	east, west := newServer(t, config{DefaultGossip: true}), newServer(t, config{DefaultGossip: true})
	client := consultest.New(t, config{DefaultGossip: true})
	east.WaitRegistered()
	west.WaitRegistered()

	doctor(t, client, east.Target(), west.Target()).Finds(1, "error split_brain").Says("2 separate clusters", east.Name(), west.Name())
	doctor(t, east, west.Target()).Finds(1, "error would_merge")
	consultest.WantJoins(t, client, 0)

	// Each was set to elect itself, so neither makes the other a peer.
	client.Join(east)
	east.Join(west)
	consultest.WantOnePool(t, client, east, west)
	for _, a := range []*agent{east, client} {
		doctor(t, a).Finds(1, "error split_brain").Says(east.RPCAddr().String(), west.RPCAddr().String(), "bootstrap")
	}
}

func TestAServerThatIsNoPeer(t *testing.T) {
	t.Parallel()
	servers := consultest.NewCluster(t, 1, config{DefaultGossip: true})
	outsider := consultest.New(t, config{Server: true, DefaultGossip: true, Extra: "autopilot { cleanup_dead_servers = false }"})
	outsider.Join(servers[0])
	outsider.WaitRegistered()
	// The leader adds it again only at its next reconciliation, a minute after its election.
	consultest.Eventually(t, func() error {
		if err := servers[0].API().Operator().RaftRemovePeerByID(outsider.NodeID(), nil); err != nil {
			return fmt.Errorf("remove the peer: %w", err)
		}
		return nil
	})
	doctor(t, servers[0]).Finds(0, "warning server_not_in_raft").Says(outsider.Name())
	doctor(t, outsider).Finds(1, "error server_not_in_raft")
}
