package survey

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

// leavesNoTrace fails the test if, by its end, an agent has logged a complaint or a change of its pools.
func leavesNoTrace(t *testing.T, agents ...*agent) {
	t.Helper()
	trace := regexp.MustCompile(`(?m)^.*(\[WARN\]|\[ERROR\]|memberlist|serf: |\.rpc: |joining).*$`)
	for _, a := range agents {
		before := len(a.Log())
		t.Cleanup(func() {
			if lines := trace.FindAllString(a.Log()[before:], -1); len(lines) > 0 {
				t.Errorf("%s logged:\n%s", a.Name(), strings.Join(lines, "\n"))
			}
		})
	}
}

// waitSettled waits out what an agent logs as its ACLs start: before Consul
// 1.11, each member then changes its acls tag.
func waitSettled(t *testing.T, a *agent) {
	t.Helper()
	a.WaitLogged("Synced node info")
	consultest.Eventually(t, func() error {
		lan, lanErr := a.API().Agent().Members(false)
		wan, wanErr := a.API().Agent().Members(true)
		for _, member := range append(lan, wan...) {
			if tag, has := member.Tags["acls"]; has && tag != "1" {
				return fmt.Errorf("%s sees %s with acls=%s", a.Name(), member.Name, tag)
			}
		}
		return errors.Join(lanErr, wanErr)
	})
}

func TestHealthyCluster(t *testing.T) {
	t.Parallel()
	cfg := consultest.Steady(config{GossipKey: consultest.NewGossipKey(), CA: consultest.NewCA(), ACL: true})
	servers := consultest.NewCluster(t, 3, named("s", cfg))
	client := servers.NewClient(named("web", cfg))
	agents := append(slices.Clone(servers), client)
	consultest.WantOnePool(t, agents...)
	for _, server := range servers {
		server.WaitWANAlive(3)
	}
	for _, a := range agents {
		waitSettled(t, a)
	}
	key := keyFile(t, cfg.GossipKey)
	whole := fmt.Sprintf("dc1 [s1 s2 s3] led by [%s], 4 alive, 0 failed", servers.Leader().Name())
	const unasked = "dc1 [s1? s2? s3?] led by [], 4 alive, 0 failed"

	t.Run("everything, from one client's address and files", func(t *testing.T) {
		leavesNoTrace(t, agents...)
		got := survey(t, "--reach", "--config-dir", client.ConfigDir(), at(client)).finds(0).skips().shows(whole)
		got.result.WantNoOutput(cfg.GossipKey, consultest.RecoveryToken, consultest.ManagementToken)
		p := got.Pools[0]
		want(t, "via", p.Via, []string{at(client)})
		want(t, "answers", p.Reach.Answered, 4)
		want(t, "working paths", p.paths("ok"), []string{"s1>s2", "s1>s3", "s2>s1", "s2>s3", "s3>s1", "s3>s2"})
		want(t, "the first server's address", p.Servers[0].Address, at(servers[0]))
		self, err := client.API().Agent().Self()
		if err != nil {
			t.Fatal(err)
		}
		version := fmt.Sprint(self["Config"]["Version"])
		want(t, "its version", p.Servers[0].Version, version)
		want(t, "versions", p.Versions, map[string]int{version: 4})

		run(t, "--reach", "--config-dir", client.ConfigDir(), at(client)).WantCode(0).WantOutput("dc1: led by s", "4 alive, 0 failed", "1 s1       -   ok  ok", "healthy:")
		want(t, "--quiet's output", run(t, "--quiet", "--config-dir", client.ConfigDir(), at(client)).WantCode(0).Stdout, "")
	})
	t.Run("the key alone leaves servers with TLS unasked", func(t *testing.T) {
		leavesNoTrace(t, agents...)
		got := survey(t, "--reach", "--gossip-key-file", key, at(servers[0])).finds(0).skips("raft", "commit").shows(unasked)
		if problem := got.Pools[0].Servers[0].RPCProblem; !strings.Contains(problem, "--config-dir") {
			t.Errorf("the server was not asked because %q", problem)
		}
	})
	t.Run("from the local agent, and without pings", func(t *testing.T) {
		leavesNoTrace(t, agents...)
		got := survey(t, "--config-dir", client.ConfigDir()).finds(0).skips("gossip udp", "packet size", "server paths").shows(whole)
		want(t, "via", got.Pools[0].Via, []string{at(client)})
	})
	t.Run("through a load balancer", func(t *testing.T) {
		leavesNoTrace(t, agents...)
		balancer := netfault.Proxy(t, consultest.NewAddr(t), 0, servers[0].LANAddr())
		got := survey(t, "--reach", "--config-dir", client.ConfigDir(), balancer.Addr().String()).finds(0).shows(whole)
		want(t, "via", got.Pools[0].Via, []string{balancer.Addr().String()})
	})
	t.Run("an agent that denies everything still names its servers", func(t *testing.T) {
		consultest.NeedOwnIPs(t)
		survey(t, "--http-addr", client.URL(), "--port", fmt.Sprint(client.LANAddr().Port()), "--gossip-key-file", key).finds(0).shows(unasked)
	})
	t.Run("dead targets beside a live one", func(t *testing.T) {
		dead := consultest.NewAddr(t).String()
		survey(t, "--config-dir", client.ConfigDir(), "--dns-server", dnstest.New(t).Addr().String(), at(client), dead, "gone.example.test").
			finds(0, "warning connection_refused", "warning unresolved").says(dead).shows(whole)
	})
	t.Run("the other pool's port", func(t *testing.T) {
		survey(t, "--gossip-key-file", key, servers[0].WANAddr().String()).finds(1, "error wrong_pool").shows()
		survey(t, "--gossip-key-file", key, "--wan", at(servers[0])).finds(1, "error wrong_pool").shows()
	})
	t.Run("a wrong key, or none", func(t *testing.T) {
		wrong := consultest.NewGossipKey()
		survey(t, "--gossip-key-file", keyFile(t, wrong), at(servers[0]), at(servers[1])).
			finds(1, "error wrong_gossip_key").says("another gossip key", at(servers[0]), at(servers[1])).shows().result.WantNoOutput(wrong)
		survey(t, at(servers[0])).finds(1, "error wrong_gossip_key").says("no key was given", "--gossip-key-file").shows()
	})
}

func TestTwoFederatedDatacenters(t *testing.T) {
	t.Parallel()
	east := consultest.NewCluster(t, 2, consultest.Steady(config{Name: "e", Datacenter: "east"}))
	// By name alone, this one would come between those two.
	west := consultest.NewCluster(t, 1, consultest.Steady(config{Name: "e1a", Datacenter: "west"}))[0]
	east[0].WaitWANAlive(2)
	leader := east.Leader().Name()
	survey(t, "--wan", "--reach", east[0].WANAddr().String(), west.WANAddr().String()).
		finds(1, "error split_brain").says("[e1.east, e2.east (2 members)] and [e1a1.west (1 member)]", "ensure --wan")
	want(t, "west's WAN pool", west.WANMembers().Alive(), []string{"e1a1.west"})

	west.JoinWAN(east[0])
	agents := append(slices.Clone(east), west)
	for _, server := range agents {
		server.WaitWANAlive(3)
		server.WaitRegistered()
	}
	leavesNoTrace(t, agents...)
	got := survey(t, "--wan", "--reach", west.WANAddr().String()).finds(0).skips().
		shows(fmt.Sprintf("east,west [e1.east e2.east e1a1.west] led by %s, 3 alive, 0 failed",
			slices.Sorted(slices.Values([]string{leader + ".east", "e1a1.west"}))))
	want(t, "working paths", len(got.Pools[0].paths("ok")), 6)
	run(t, "--wan", "--reach", west.WANAddr().String()).WantOutput("1 e1.east ", "2 e2.east ", "3 e1a1.west ")
	drawn := render(t, run(t, "--wan", "--format", "dot", west.WANAddr().String()).WantCode(0).Stdout)
	want(t, "the boxes", drawn.texts("cluster"), [][]string{
		{"east: led by " + leader + ".east", "2 alive, 0 failed"}, {"west: led by e1a1.west", "1 alive, 0 failed"},
	})
	survey(t, "--reach", at(east[0]), at(west)).finds(0).
		shows(fmt.Sprintf("east [e1 e2] led by [%s], 2 alive, 0 failed", leader),
			"west [e1a1] led by [e1a1], 1 alive, 0 failed")
}

func TestTheAgentsKeyIsUsedOrAskedFor(t *testing.T) {
	t.Parallel()
	key := consultest.NewGossipKey()
	open, secretive := consultest.New(t, config{GossipKey: key}), consultest.New(t, config{GossipKey: key, HideKey: true})
	survey(t, "--http-addr", open.URL()).finds(1, "error no_servers").shows("dc1 [] led by [], 1 alive, 0 failed")
	run(t, "--http-addr", open.URL(), "--wan").WantCode(64).WantOutput("is not on the WAN")
	survey(t, "--http-addr", secretive.URL()).finds(1, "error unconfirmed").says("no key was found", "--gossip-key-file").shows()
	if log := secretive.Log(); strings.Contains(log, "memberlist") {
		t.Errorf("a look without the key was made:\n%s", log)
	}
}

func TestNowhereToStart(t *testing.T) {
	t.Parallel()
	dns, dead := dnstest.New(t), consultest.NewAddr(t).String()
	survey(t, "--dns-server", dns.Addr().String(), "gone.example.test").finds(68, "error unresolved").says("gone.example.test").shows()
	survey(t, dead).finds(1, "error connection_refused").says(dead).shows()
	survey(t, "--http-addr", dead).finds(69, "error agent_unreachable").says("consul-join survey consul.example.com").shows()
	run(t, "--gossip-key-file", keyFile(t, "not a key"), dead).WantCode(64).WantOutput("gossip key file")

	run(t, "--format", "png", dead).WantCode(64).WantOutput("text, dot or mermaid")
	run(t, "--format", "dot", "--json", dead).WantCode(64).WantOutput("contradict")

	var many []string
	for port := range 257 {
		many = append(many, fmt.Sprintf("%s:%d", consultest.NewAddr(t).Addr(), 1000+port))
	}
	run(t, many...).WantCode(64).WantOutput("257 addresses", "256")
}
