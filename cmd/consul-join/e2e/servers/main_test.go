package servers

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

func TestMain(m *testing.M) { consultest.MainInOwnNetwork(m) }

type (
	agent  = consultest.TestAgent
	config = consultest.Config
)

// agentToken may write nodes, and nothing else. So no agent's files have a token that may read Raft's configuration.
const agentToken = "3f0d5c1e-8a47-4b92-b6d3-5e1a7c9f0b03"

// lockedDown keeps Consul's own gossip timing, under which a dead host looks well for seconds.
func lockedDown(autopilot string) config {
	return config{
		GossipKey: consultest.NewGossipKey(), CA: consultest.NewCA(), ACL: true, DefaultGossip: true,
		Extra: fmt.Sprintf(`
			acl { tokens { agent = %q } }
			ports { serf_wan = -1 }
			performance { raft_multiplier = 2 }
			autopilot { last_contact_threshold = "2s" %s }`, agentToken, autopilot),
	}
}

const (
	promoteSoon = `server_stabilization_time = "1s"`
	keepTheDead = ` cleanup_dead_servers = false`
)

func newCluster(t *testing.T, size int, cfg config) consultest.TestCluster {
	t.Helper()
	servers := consultest.NewCluster(t, size, cfg)
	consultest.Eventually(t, func() error {
		acl := servers[0].API().ACL()
		nodes := &api.ACLPolicy{Name: consultest.NewNodeID(), Rules: `node_prefix "" { policy = "write" }`}
		policy, _, err := acl.PolicyCreate(nodes, nil)
		if err == nil {
			_, _, err = acl.TokenCreate(&api.ACLToken{SecretID: agentToken, Policies: []*api.ACLLink{{ID: policy.ID}}}, nil)
		}
		return err
	})
	consultest.PutData(t, servers[0], "kept")
	return servers
}

func newServer(t *testing.T, cfg config) *agent {
	t.Helper()
	cfg.Server = true
	return consultest.New(t, cfg)
}

// command names the agent by its address, which is all that tells it from the others on this host.
func command(a *consultest.Agent, args ...string) clitest.Command {
	return clitest.Command{Args: args, Env: []string{"CONSUL_HTTP_ADDR=" + a.URL()}, Find: true}
}

func wait(t *testing.T, a *agent, args ...string) clitest.Result {
	t.Helper()
	return command(a.Agent, append([]string{"wait"}, args...)...).Run(t)
}

// refused wants a wait to hold out from its first poll until it has given these reasons.
func refused(t *testing.T, a *agent, condition string, reasons ...string) {
	t.Helper()
	waiting := command(a.Agent, "wait", condition, "--timeout=0", "--verbose").Start(t)
	for _, reason := range reasons {
		waiting.WaitOutput(reason)
	}
	if waiting.Exited() {
		t.Fatalf("want no end from %s", waiting.Wait())
	}
	waiting.Signal(os.Kill)
}

// roles gives the leader, and the others.
func roles(servers consultest.TestCluster) (leader *agent, followers []*agent) {
	leader = servers.Leader()
	return leader, slices.DeleteFunc(slices.Clone(servers), func(a *agent) bool { return a == leader })
}

// cutRaft keeps the other servers from a server's RPC port. Gossip, and consul-join, still reach it.
func cutRaft(t *testing.T, a *agent, others ...*agent) (lift func()) {
	t.Helper()
	var ips []string
	for _, other := range others {
		ips = append(ips, other.IP().String())
	}
	return netns.Drop(t, netns.OnTheWay, "ip saddr { %s } ip daddr %s tcp dport %d",
		strings.Join(ips, ", "), a.IP(), a.RPCAddr().Port())
}
