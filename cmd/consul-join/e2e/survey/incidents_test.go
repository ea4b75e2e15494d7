package survey

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
	"github.com/consul-join/consul-join/testutil/netns"
)

func TestANameThatLeadsToTwoClusters(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	old, young := consultest.NewCluster(t, 2, consultest.Steady(config{Name: "old"})), consultest.NewCluster(t, 2, consultest.Steady(config{Name: "new"}))
	web := old.NewClient(consultest.Steady(config{Name: "web"}))
	waitAnnounced(t, old[0])
	waitAnnounced(t, young[0])
	dns := dnstest.New(t)
	dns.SetAddrs("consul.example.test", old[0].IP(), young[0].IP())
	args := []string{"--reach", "--dns-server", dns.Addr().String(), fmt.Sprint("consul.example.test:", old[0].LANAddr().Port())}

	oldLeader, newLeader := old.Leader().Name(), young.Leader().Name()
	got := survey(t, args...).finds(1, "error split_brain").says("old1, old2 (3 members)", "new1, new2 (2 members)").shows(
		fmt.Sprintf("dc1 [old1 old2] led by [%s], 3 alive, 0 failed", oldLeader),
		fmt.Sprintf("dc1 [new1 new2] led by [%s], 2 alive, 0 failed", newLeader))
	want(t, "via", [][]string{got.Pools[0].Via, got.Pools[1].Via}, [][]string{{at(old[0])}, {at(young[0])}})
	want(t, "paths", [][]string{got.Pools[0].paths("ok"), got.Pools[1].paths("ok")}, [][]string{{"old1>old2", "old2>old1"}, {"new1>new2", "new2>new1"}})

	drawn := render(t, run(t, append(args, "--format", "dot")...).WantCode(1).WantOutput("error split_brain:").Stdout)
	want(t, "boxes", drawn.texts("cluster"), [][]string{{"dc1: led by " + oldLeader, "3 alive, 0 failed"}, {"dc1: led by " + newLeader, "2 alive, 0 failed"}})
	want(t, "red links", drawn.redLinks(), 0)
	for _, label := range [][]string{{oldLeader, at(old.Leader()), "leader"}, {"1 client"}, {"0 clients"}} {
		if !slices.ContainsFunc(drawn.texts("node"), func(lines []string) bool { return slices.Equal(lines, label) }) {
			t.Errorf("want %q among %q", label, drawn.texts("node"))
		}
	}

	for _, a := range append(slices.Clone(old), web) {
		want(t, a.Name()+"'s pool", len(a.Members()), 3)
	}
	for _, a := range young {
		want(t, a.Name()+"'s pool", len(a.Members()), 2)
	}
}

func TestTwoLeadersInOnePool(t *testing.T) {
	t.Parallel()
	a, b := consultest.NewCluster(t, 1, consultest.Steady(config{Name: "a"}))[0], consultest.NewCluster(t, 1, consultest.Steady(config{Name: "b"}))[0]
	a.Join(b)
	consultest.WantOnePool(t, a, b)
	survey(t, at(a)).finds(1, "error split_brain").says("2 Raft clusters", a.RPCAddr().String(), b.RPCAddr().String(), "bootstrap").
		shows("dc1 [a1 b1] led by [a1 b1], 2 alive, 0 failed")
}

func TestLostQuorum(t *testing.T) {
	t.Parallel()
	servers := consultest.NewCluster(t, 3, config{Name: "s"})
	leaver := servers.NewClient(config{Name: "web"})
	leaver.Stop()
	servers[0].WaitStatus("web", consultest.Left)
	servers[1].Kill()
	servers[2].Kill()
	servers[0].WaitAlive(1)
	servers[0].WaitLeaderless()
	targets := []string{"--reach", at(servers[0]), at(servers[1]), at(servers[2])}
	survey(t, targets...).finds(1, "error quorum_lost").says("1 of 3", "s2 (", "s3 (").shows("dc1 [s1 s2:failed s3:failed] led by [], 1 alive, 2 failed")

	// Within a minute, gossip shows only their names.
	got := onceForgotten(t, 2, func() report { return survey(t, targets...) }).finds(1, "error quorum_lost").says("1 of 3", servers[1].RPCAddr().String())
	want(t, "members", got.Pools[0].Members, map[string]int{"alive": 1, "failed": 2, "left": 1})
	want(t, "failed", got.Pools[0].Failed, []string{"s2", "s3"})
}

func TestAPartitionIsNotTwoClusters(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	servers := consultest.NewCluster(t, 3, config{Name: "s"})
	apart, others := servers[2], fmt.Sprintf("{ %s, %s }", servers[0].IP(), servers[1].IP())
	netns.Drop(t, netns.OnTheWay, "ip saddr %s ip daddr %s", apart.IP(), others)
	netns.Drop(t, netns.OnTheWay, "ip saddr %s ip daddr %s", others, apart.IP())
	// Gossip's TCP leaves from the same address as the survey's, so the survey runs in a group of its own.
	netns.Drop(t, netns.AtTheSender, "meta skgid %d ip daddr { %s, %s, %s } tcp dport %d", os.Getgid(), servers[0].IP(), servers[1].IP(), apart.IP(), apart.LANAddr().Port())
	look := func() report {
		under := []string{"setpriv", "--regid", fmt.Sprint(os.Getgid() + 1), "--clear-groups"}
		return decode(t, clitest.Command{Under: under, Args: []string{"survey", "--json", "--reach", at(apart)}}.Run(t))
	}
	apart.WaitAlive(1)
	apart.WaitLeaderless()
	servers[:2].Leader()
	servers[0].WaitAlive(2)
	servers[1].WaitAlive(2)

	check := func(got report) {
		t.Helper()
		got.finds(1, "error pool_partitioned").says("[s1, s2 (2 members)] and [s3 (1 member)]")
		want(t, "via", [][]string{got.Pools[0].Via, got.Pools[1].Via}, [][]string{{}, {at(apart)}})
		want(t, "the minority's leaders", got.Pools[1].Leaders, []string{})
	}
	check(look())
	check(onceForgotten(t, 2, look))
}

func TestPacketLoss(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	cfg := unsuspecting(config{GossipKey: consultest.NewGossipKey()})
	servers := consultest.NewCluster(t, 3, named("s", cfg))
	web := servers.NewClient(named("web", cfg))
	args := []string{"--reach", "--gossip-key-file", keyFile(t, cfg.GossipKey), at(servers[0])}
	port := web.LANAddr().Port()

	t.Run("one way between two servers", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip saddr %s ip daddr %s udp dport %d", servers[0].IP(), servers[1].IP(), port)
		got := survey(t, args...).finds(0, "warning member_unreachable").says(fmt.Sprintf("between s1 (%s) and s2 (%s)", at(servers[0]), at(servers[1])))
		want(t, "lost paths", got.Pools[0].paths("lost"), []string{"s1>s2", "s2>s1"})
		want(t, "working paths", got.Pools[0].paths("ok"), []string{"s1>s3", "s2>s3", "s3>s1", "s3>s2"})
		run(t, args...).WantCode(0).WantOutput("1 s1       -     LOST  ok", "3 s3       ok    ok    -")
		want(t, "red links", render(t, run(t, append(args, "--format", "dot")...).WantCode(0).Stdout).redLinks(), 1)
	})
	t.Run("a client that answers nothing", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip daddr %s th dport %d", web.IP(), port)
		got := survey(t, args...).finds(0, "warning member_unreachable").says("web (" + at(web))
		want(t, "silent", fmt.Sprint(got.Pools[0].Reach.Silent), "[{web}]")
		want(t, "answers", got.Pools[0].Reach.Answered, 3)
	})
	t.Run("a client without UDP", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip daddr %s udp dport %d", web.IP(), port)
		survey(t, args...).finds(0, "warning udp_blocked").says("web (" + at(web))
	})
	t.Run("a frozen client is not blocked UDP", func(t *testing.T) {
		web.Freeze()
		defer web.Thaw()
		survey(t, args...).finds(0, "warning member_unreachable").says("web ("+at(web), "connected, but")
	})
	t.Run("this host's UDP is one finding", func(t *testing.T) {
		netns.Drop(t, netns.OnTheWay, "ip daddr { %s, %s, %s, %s } udp dport %d udp sport != %[5]d", servers[0].IP(), servers[1].IP(), servers[2].IP(), web.IP(), port)
		survey(t, args...).finds(0, "warning udp_blocked").says("from this host").skips("packet size", "server paths")
	})
	t.Run("a server that answers nothing is one finding", func(t *testing.T) {
		follower := servers[1]
		if follower == servers.Leader() {
			follower = servers[2]
		}
		follower.Kill()
		survey(t, args...).finds(0, "warning member_unreachable").says(at(follower))
		survey(t, args[1:]...).finds(0, "warning member_unreachable").says(at(follower))
	})
}
