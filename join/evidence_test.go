package join_test

import (
	"context"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/testutil/memcluster"
)

func TestANodeAtANewIPIsListedSoonAfterItsNameIsFree(t *testing.T) {
	for _, down := range []time.Duration{7 * time.Second, 8 * time.Second, 15 * time.Second, 30 * time.Second} {
		onFakeClock(t, func(b *bench) {
			servers := b.world.AddCluster(3, memcluster.Config{})
			b.world.Connect(join.LAN, servers[0], b.client)
			b.client.PowerOff()
			const free = 6*time.Second + 30*time.Second // marked failed, then reserved
			time.Sleep(down)

			pod := b.world.Add(memcluster.Config{Name: b.client.Name()})
			config := pod.JoinConfig(servers[1].IP().String())
			if report := b.ensure(3*time.Second, config, join.ReasonNotListed); report.Joined || !strings.Contains(report.Message, "30 s") {
				b.Errorf("got %+v", report)
			}
			if report := b.ensure(time.Minute, config, join.ReasonJoined); !report.Confirmed || !report.Changed {
				b.Errorf("got %+v", report)
			}
			b.wantTook(free, free+2*time.Second)
			if joins, most := pod.Counts().Joins, int((free-down)/(2*time.Second))+3; joins > most {
				b.Errorf("%d joins, want at most %d", joins, most)
			}
		})
	}
}

func TestANewAgentTakesTheLargerClusterAndWarns(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			world := memcluster.New(memcluster.Options{Seed: seed, Latency: time.Microsecond})
			small, large := world.AddCluster(1, memcluster.Config{}), world.AddCluster(3, memcluster.Config{})
			b := &bench{T: t, world: world, client: world.Add(memcluster.Config{}), start: time.Now()}
			world.Silence(netip.MustParseAddrPort(dead + ":8301"))
			config := b.client.JoinConfig(small[0].IP().String(), large[0].IP().String(), dead)
			config.Network = slowReads{b.client}

			report := b.ensure(time.Minute, config, join.ReasonJoined)
			b.wantTook(0, 100*time.Millisecond) // the dead address would take a second
			if b.client.State(join.LAN).Leader != large[0] || len(report.Warnings) != 1 || !strings.Contains(report.Warnings[0], "several clusters") {
				t.Errorf("got %+v", report)
			}
		})
	}
}

// slowReads is a network in which, as in any, a read takes longer than a dial.
type slowReads struct{ *memcluster.Agent }

func (n slowReads) Dial(ctx context.Context, addr netip.AddrPort) (join.Link, error) {
	link, err := n.Agent.Dial(ctx, addr)
	return slowLink{link}, err
}

type slowLink struct{ join.Link }

func (l slowLink) ReadPoolWithClock(ctx context.Context, keys [][]byte) ([]join.Member, uint64, error) {
	time.Sleep(time.Millisecond)
	return l.Link.(join.ClockReader).ReadPoolWithClock(ctx, keys)
}

// released offers only what the first release asked of an Agent, a Network and a Link.
type released struct {
	join.Agent
	join.Network
}

func (r released) Self(ctx context.Context) (join.Self, error) {
	self, err := r.Agent.Self(ctx)
	self.LAN.EventClock, self.LAN.Failed, self.LAN.Left, self.RaftPeers = 0, 0, 0, nil
	return self, err
}

func (r released) Dial(ctx context.Context, addr netip.AddrPort) (join.Link, error) {
	link, err := r.Network.Dial(ctx, addr)
	return struct{ join.Link }{link}, err
}

func TestTheReleasedInterfacesAreEnough(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		configOf := func(agent *memcluster.Agent, target string) join.Config {
			config, plain := agent.JoinConfig(target), released{agent, agent}
			config.Agent, config.Network = plain, plain
			return config
		}
		var servers []*memcluster.Agent
		for range 5 {
			servers = append(servers, b.world.Add(memcluster.Config{BootstrapExpect: 5}))
		}
		b.world.Connect(join.LAN, servers[0], servers[1])
		b.world.Connect(join.LAN, servers[2], servers[3], servers[4])
		b.name("consul.test", servers...)
		for _, agent := range []*memcluster.Agent{servers[0], b.client} {
			if report := b.ensure(time.Minute, configOf(agent, "consul.test"), join.ReasonJoined); !report.Confirmed || !report.Changed {
				b.Errorf("got %+v", report)
			}
		}
		stranger := b.world.AddCluster(1, memcluster.Config{})[0]
		b.ensure(time.Minute, configOf(b.client, stranger.IP().String()), join.ReasonWouldMerge)
		if counts := b.client.Counts(); counts.Catalog+counts.Asks > 0 {
			b.Errorf("got %+v", counts)
		}
	})
}

func TestAnyServerWillDoWithoutTargetsOrDNS(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		b.world.SetName("slow.test", memcluster.Record{Delay: time.Hour})
		check := func(want join.Reason, targets ...string) {
			t.Helper()
			config := b.client.JoinConfig(targets...)
			config.Require = join.RequireServer
			if report := b.joiner(config).Check(b.within(5 * time.Second)); report.Reason != want {
				t.Errorf("with %q: got %s (%s), want %s", targets, report.Reason, report.Message, want)
			}
		}
		check(join.ReasonUsage)
		check(join.ReasonUnresolved, "missing.test")
		b.world.Connect(join.LAN, b.world.AddCluster(1, memcluster.Config{})[0], b.client)
		check(join.ReasonJoined)
		check(join.ReasonJoined, "missing.test")
		check(join.ReasonJoined, "slow.test")
		b.wantTook(0, 0)
	})
}
