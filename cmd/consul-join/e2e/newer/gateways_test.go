package newer

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
	"github.com/consul-join/consul-join/testutil/netns"
)

// federate joins two datacenters of one server each through mesh gateways. A
// gateway only passes TLS on to the server that it names, so here a TCP proxy
// for each direction does Envoy's part.
func federate(t *testing.T) (primary, secondary *agent, gateways []*netfault.Server) {
	t.Helper()
	cfg := config{CA: consultest.NewCA(), GossipKey: consultest.NewGossipKey(), DefaultGossip: true, Extra: `
		primary_datacenter = "dc1"
		retry_interval_wan = "200ms"
		gossip_wan { suspicion_mult = 1000 }
		connect {
			enabled = true
			enable_mesh_gateway_wan_federation = true
		}
	`}
	primary = newServer(t, cfg)
	toPrimary := netfault.Proxy(t, consultest.NewAddr(t), 0, primary.RPCAddr())
	cfg.Datacenter, cfg.BootstrapExpect = "dc2", 1
	cfg.Extra += fmt.Sprintf("primary_gateways = [%q]", toPrimary.Addr())
	secondary = consultest.NewUnstarted(t, cfg)
	toSecondary := netfault.Proxy(t, consultest.NewAddr(t), 0, secondary.RPCAddr())

	registerGateway(t, primary, toSecondary.Addr(), toPrimary.Addr())
	secondary.Start()
	registerGateway(t, secondary, toPrimary.Addr(), toSecondary.Addr())
	for server, other := range map[*agent]string{primary: "dc2", secondary: "dc1"} {
		server.WaitWANAlive(2)
		consultest.Eventually(t, func() error {
			_, _, err := server.API().Catalog().Nodes(&api.QueryOptions{Datacenter: other})
			return err
		})
	}
	secondary.WaitRegistered()
	return primary, secondary, []*netfault.Server{toPrimary, toSecondary}
}

func registerGateway(t *testing.T, server *agent, out, in netip.AddrPort) {
	t.Helper()
	consultest.Eventually(t, func() error {
		return server.API().Agent().ServiceRegister(&api.AgentServiceRegistration{
			Kind: api.ServiceKindMeshGateway, Name: "gateway", Meta: map[string]string{"consul-wan-federation": "1"},
			Address: out.Addr().String(), Port: int(out.Port()),
			TaggedAddresses: map[string]api.ServiceAddress{"wan": {Address: in.Addr().String(), Port: int(in.Port())}},
		})
	})
}

// gossipsComplaints leaves out the service mesh's, which go on for a while after a secondary has started.
func gossipsComplaints(servers ...*agent) (lines []string) {
	for _, server := range servers {
		lines = append(lines, regexp.MustCompile(`\[(WARN|ERROR)\].*memberlist.*`).FindAllString(server.Log(), -1)...)
	}
	return lines
}

func TestFederationThroughMeshGateways(t *testing.T) {
	t.Parallel()
	consultest.NeedVersion(t, 1, 8)
	primary, secondary, gateways := federate(t)
	there := primary.WANAddr().String()
	ofALoneServer := []string{"targets", "gossip tcp", "gossip udp", "packet size", "reachable"}
	behindGateways := []string{"targets", "gossip tcp", "gossip udp", "packet size", "listed", "reachable"}

	t.Run("the servers could also reach each other directly", func(t *testing.T) {
		outcome(t, "ensure", secondary, "--wan", there).IsJoined()
		before := gossipsComplaints(primary, secondary)
		examine(t, "doctor", secondary).Finds(0).Skips(ofALoneServer...).Result.WantOutput("reached the servers of dc1")
		examine(t, "doctor", secondary, "--wan").Finds(0).Skips(behindGateways...)
		examine(t, "survey", secondary, "--wan", "--reach", there).Finds(0).Skips()
		if after := gossipsComplaints(primary, secondary); !slices.Equal(after, before) {
			t.Errorf("the servers logged %q, and before that %q", after, before)
		}
	})
	t.Run("only the gateways connect them", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip saddr %s ip daddr %s", secondary.IP(), primary.IP())
		outcome(t, "ensure", secondary, "--wan", there).IsJoined()
		examine(t, "doctor", secondary).Finds(0).Skips(ofALoneServer...)
		examine(t, "doctor", secondary, "--wan").Finds(0).Skips(behindGateways...)
	})
	t.Run("the gateways are down", func(t *testing.T) {
		for _, gateway := range gateways {
			gateway.Close()
		}
		examine(t, "doctor", secondary).Finds(1, "error rpc_unreachable").Says("dc1", "mesh gateways")
		examine(t, "doctor", secondary, "--wan").Finds(1, "error rpc_unreachable").Says("dc1", "mesh gateways")
	})
}

func TestASecondaryThatHasNotReachedItsPrimary(t *testing.T) {
	t.Parallel()
	consultest.NeedVersion(t, 1, 8)
	secondary := newServer(t, config{Datacenter: "dc2", CA: consultest.NewCA(), Extra: fmt.Sprintf(`
		primary_datacenter = "dc1"
		primary_gateways = [%q]
		connect {
			enabled = true
			enable_mesh_gateway_wan_federation = true
		}`, consultest.NewAddr(t))})
	examine(t, "doctor", secondary, "--wan").Finds(1, "error not_joined").Says("primary_gateways").Result.WantNoOutput("ensure --wan")
}
