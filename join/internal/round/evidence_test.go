package round_test

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

func TestANodeAtANewIPIsListedSoonAfterItsNameIsFree(t *testing.T) {
	for _, down := range []time.Duration{7 * time.Second, 8 * time.Second, 15 * time.Second, 30 * time.Second} {
		onFakeClock(t, func(b *bench) {
			servers := b.world.AddCluster(3, memcluster.Config{})
			b.world.Connect(cluster.LAN, servers[0], b.client)
			b.client.PowerOff()
			const free = 6*time.Second + 30*time.Second // marked failed, then reserved
			time.Sleep(down)

			pod := b.world.Add(memcluster.Config{Name: b.client.Name()})
			config := pod.JoinConfig(servers[1].IP().String())
			if result := b.ensure(3*time.Second, config, report.CodeNotListed); result.Joined ||
				!strings.Contains(result.Message, "30 s") {
				b.Errorf("got %+v", result)
			}
			if result := b.ensure(time.Minute, config, report.CodeJoined); !result.Confirmed || !result.Changed {
				b.Errorf("got %+v", result)
			}
			b.wantTook(free, free+2*time.Second)
			if joins, most := pod.Counts().Joins, int((free-down)/(2*time.Second))+3; joins > most {
				b.Errorf("%d joins, want at most %d", joins, most)
			}
		})
	}
}

func TestANewAgentTakesTheClusterOfMostAddressesAndWarns(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			world := memcluster.New(memcluster.Options{Seed: seed, Latency: time.Microsecond, Gossip: time.Millisecond})
			small, large := world.AddCluster(1, memcluster.Config{}), world.AddCluster(3, memcluster.Config{})
			b := &bench{T: t, world: world, client: world.Add(memcluster.Config{}), start: time.Now()}
			world.Silence(netip.MustParseAddrPort(dead + ":8301"))
			config := b.client.JoinConfig(small[0].IP().String(), large[0].IP().String(), large[1].IP().String(), dead)
			config.Network = slowReads{b.client}

			result := b.ensure(time.Minute, config, report.CodeJoined)
			b.wantTook(0, 100*time.Millisecond) // the dead address would take a second
			if b.client.State(cluster.LAN).Leader != large[0] || len(result.Warnings) != 1 ||
				!strings.Contains(result.Warnings[0], "several clusters") {
				t.Errorf("got %+v", result)
			}
		})
	}
}

// slowReads is a network in which, as in any, a read takes longer than a dial.
type slowReads struct{ *memcluster.Agent }

func (n slowReads) Dial(ctx context.Context, from netip.Addr, addr netip.AddrPort) (gossip.Conn, error) {
	link, err := n.Agent.Dial(ctx, from, addr)
	return slowLink{link}, err
}

type slowLink struct{ gossip.Conn }

func (l slowLink) Read(ctx context.Context, keys [][]byte, sendClear bool) (cluster.Look, error) {
	time.Sleep(time.Millisecond)
	return l.Conn.Read(ctx, keys, sendClear)
}

func TestAnyServerWillDoWithoutTargetsOrDNS(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		b.world.SetName("slow.test", memcluster.Record{Delay: time.Hour})
		check := func(want report.Code, targets ...string) {
			t.Helper()
			config := b.client.JoinConfig(targets...)
			config.Require = policy.RequireServer
			if result := b.joiner(config).Check(b.within(5 * time.Second)); result.Reason != want {
				t.Errorf("with %q: got %s (%s), want %s", targets, result.Reason, result.Message, want)
			}
		}
		check(report.CodeUsage)
		check(report.CodeUnresolved, "missing.test")
		b.world.Connect(cluster.LAN, b.world.AddCluster(1, memcluster.Config{})[0], b.client)
		check(report.CodeJoined)
		check(report.CodeJoined, "missing.test")
		check(report.CodeJoined, "slow.test")
		b.wantTook(0, 0)
	})
}

// overtaken is an agent that marks a member as failed just after it has given its list.
type overtaken struct{ *memcluster.Agent }

func (a overtaken) Members(ctx context.Context, pool cluster.Pool) ([]cluster.Member, error) {
	members, err := a.Agent.Members(ctx, pool)
	for len(a.State(cluster.LAN).Failed) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	return members, err
}

func TestTheFindingsTellOfTheSameMomentAsTheVerdict(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		server := b.world.AddCluster(1, memcluster.Config{})[0]
		b.world.Connect(cluster.LAN, server, b.client)
		config := b.client.JoinConfig(server.IP().String())
		config.Agent = overtaken{b.client}
		server.Crash()
		for _, wantJoined := range []bool{true, false} {
			result := b.joiner(config).Check(b.Context())
			if result.Joined != wantJoined || result.Joined && slices.ContainsFunc(result.Findings, isNoServers) {
				b.Errorf("got %s (%s) with %+v", result.Reason, result.Message, result.Findings)
			}
		}
	})
}

func isNoServers(f report.Finding) bool { return f.Code == checks.CodeNoServers }
