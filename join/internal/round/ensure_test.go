package round_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/round"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/report"
)

const dead = "10.9.9.9"

// bench is a lone client in a world on a fake clock.
type bench struct {
	*testing.T
	world  *memcluster.World
	client *memcluster.Agent
	start  time.Time
	rounds []time.Duration // when each ended
}

func onFakeClock(t *testing.T, test func(b *bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		world := memcluster.New(memcluster.Options{})
		test(&bench{T: t, world: world, client: world.Add(memcluster.Config{}), start: time.Now()})
	})
}

func (b *bench) joiner(config round.Config) *round.Joiner {
	b.Helper()
	onRound := config.OnRound
	config.OnRound = func(result report.Report) {
		b.rounds = append(b.rounds, time.Since(b.start))
		if onRound != nil {
			onRound(result)
		}
	}
	joiner, err := round.New(context.Background(), config)
	if err != nil {
		b.Fatal(err)
	}
	return joiner
}

func (b *bench) within(limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(b.Context(), limit)
	b.Cleanup(cancel)
	return ctx
}

func (b *bench) ensure(limit time.Duration, config round.Config, want report.Code) report.Report {
	b.Helper()
	result := b.joiner(config).Ensure(b.within(limit))
	if result.Reason != want {
		b.Fatalf("got %s (%s), want %s", result.Reason, result.Message, want)
	}
	return result
}

func (b *bench) wantTook(least, most time.Duration) {
	b.Helper()
	if took := time.Since(b.start); took < least || took > most {
		b.Errorf("took %s, want %s to %s", took, least, most)
	}
}

func (b *bench) wantJoins(want int) {
	b.Helper()
	if got := b.client.Counts().Joins; got != want {
		b.Errorf("the agent was asked for %d joins, want %d", got, want)
	}
}

func (b *bench) name(name string, agents ...*memcluster.Agent) {
	b.world.SetName(name, memcluster.Record{IPs: memcluster.IPs(agents...)})
}

// crowd gives n gossip addresses, and names them.
func (b *bench) crowd(name string, n int) []netip.AddrPort {
	ips, addrs := make([]netip.Addr, n), make([]netip.AddrPort, n)
	for i := range n {
		ips[i] = netip.AddrFrom4([4]byte{10, 8, byte(i / 250), byte(1 + i%250)})
		addrs[i] = netip.AddrPortFrom(ips[i], memcluster.LANPort)
	}
	b.world.SetName(name, memcluster.Record{IPs: ips})
	return addrs
}

func TestWaitsGrowToTheirCapWithJitter(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		b.ensure(10*time.Minute, b.client.JoinConfig(dead), report.CodeNotJoined)
		b.wantTook(10*time.Minute, 10*time.Minute)

		var capped []time.Duration
		nominal := 100 * time.Millisecond
		for i := 1; i < len(b.rounds); i++ {
			wait := b.rounds[i] - b.rounds[i-1]
			if wait > nominal || wait < nominal*8/10 {
				b.Errorf("wait %d was %s, want %s less up to 20%%", i, wait, nominal)
			}
			if nominal == 10*time.Second {
				capped = append(capped, wait)
			}
			nominal = min(nominal*3/2, 10*time.Second)
		}
		if len(capped) < 50 || slices.Max(capped)-slices.Min(capped) < time.Second {
			b.Errorf("the waits at the cap are not spread: %v", capped)
		}
	})
}

func TestRetryMaxMakesOneRoundMore(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		config := b.client.JoinConfig(dead)
		config.RetryMax = 3
		if result := b.ensure(time.Hour, config, report.CodeNotJoined); result.Rounds != 4 {
			b.Errorf("made %d rounds", result.Rounds)
		}
		b.wantTook(b.rounds[3], b.rounds[3]) // and no wait after the last
	})
}

func TestAPermanentFailureIsNotRetried(t *testing.T) {
	const otherKey = "AQEBAQEBAQEBAQEBAQEBAQ=="
	onFakeClock(t, func(b *bench) {
		b.name("consul.test", b.world.AddCluster(1, memcluster.Config{GossipKey: otherKey})...)
		b.client = b.world.Add(memcluster.Config{GossipKey: "AgICAgICAgICAgICAgICAg=="}) // known only from its configuration, so the agent is asked
		if result := b.ensure(time.Hour, b.client.JoinConfig("consul.test"),
			report.CodeWrongGossipKey); result.Rounds != 1 {
			b.Errorf("made %d rounds", result.Rounds)
		}
		b.wantJoins(1)

		// Beside a dead address the rounds go on, but the refused join is not repeated.
		b.ensure(10*time.Second, b.client.JoinConfig("consul.test", dead), report.CodeWrongGossipKey)
		b.wantTook(10*time.Second, 10*time.Second)
		b.wantJoins(2)
	})
}

func TestADenialIsRetriedForFiveSeconds(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		b.client.SetToken(memcluster.NoToken)
		b.ensure(time.Hour, b.client.JoinConfig(dead), report.CodeAccessDenied)
		b.wantTook(5*time.Second, 5*time.Second)
	})
}

func TestTheDeadlineGivesTheLastFinishedRound(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		time.AfterFunc(time.Second, b.client.Pause)
		b.ensure(5*time.Second, b.client.JoinConfig(dead), report.CodeNotJoined)
		b.ensure(5*time.Second, b.client.JoinConfig(dead), report.CodeAgentUnreachable)
		b.wantTook(10*time.Second, 10*time.Second)
	})
}

func TestASlowTargetHoldsUpNoOther(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		late := b.world.Add(memcluster.Config{BootstrapExpect: 1, Unstarted: true})
		time.AfterFunc(2*time.Second, late.Start)
		b.world.SetName("slow.test", memcluster.Record{Delay: time.Hour})
		b.ensure(time.Minute, b.client.JoinConfig("slow.test", late.IP().String()), report.CodeJoined)
		b.wantTook(2*time.Second, 5*time.Second)
	})
}

func TestASlowTargetIsStillHeard(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		b.world.SetName("slow.test", memcluster.Record{IPs: memcluster.IPs(b.world.AddCluster(1, memcluster.Config{})...), Delay: 4 * time.Second})
		b.ensure(time.Minute, b.client.JoinConfig("slow.test", dead), report.CodeJoined)
		b.wantTook(4*time.Second, 5*time.Second)
	})
}

func TestTheAgentTriesAnAddressAfterFifteenSilentSeconds(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		config := b.client.JoinConfig(b.world.AddCluster(1, memcluster.Config{})[0].IP().String())
		config.Network = noRoute{config.Network}
		b.ensure(time.Minute, config, report.CodeJoined)
		b.wantTook(15*time.Second, 25*time.Second)
		b.wantJoins(1)
	})
}

// noRoute is a process that can reach nothing, beside an agent that can.
type noRoute struct{ observe.Network }

func (noRoute) Dial(context.Context, netip.Addr, netip.AddrPort) (gossip.Conn, error) {
	return nil, errors.New("network is unreachable")
}

func TestOneLiveAddressIsFoundAmongBadOnes(t *testing.T) {
	for name, c := range map[string]struct {
		count int
		fault func(*memcluster.World, netip.AddrPort)
		limit time.Duration
	}{
		"silent":   {120, (*memcluster.World).Silence, 10 * time.Second},
		"stalling": {10, (*memcluster.World).Stall, 3 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			for range 50 { // the order is random
				onFakeClock(t, func(b *bench) {
					addrs := b.crowd("consul.test", c.count+1)
					b.world.Balance(addrs[0], b.world.AddCluster(1, memcluster.Config{})[0].LANAddr())
					for _, addr := range addrs[1:] {
						c.fault(b.world, addr)
					}
					b.ensure(c.limit, b.client.JoinConfig("consul.test"), report.CodeJoined)
					b.wantJoins(1)
				})
			}
		})
	}
}

func TestAClientReadsAHandfulOfManyAddresses(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		servers := b.world.AddCluster(3, memcluster.Config{})
		for i, addr := range b.crowd("consul.test", 500) {
			b.world.Balance(addr, servers[i%3].LANAddr())
		}
		b.ensure(time.Minute, b.client.JoinConfig("consul.test"), report.CodeJoined)
		b.wantJoins(1)
		if counts := b.client.Counts(); counts.Reads > 5 || counts.Dials > 100 || counts.OpenLinks > 0 {
			b.Errorf("got %+v", counts)
		}
	})
}

func TestTooManyAddressesAreRefused(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		b.crowd("consul.test", 10_000)
		b.ensure(time.Minute, b.client.JoinConfig("consul.test", dead), report.CodeUsage)
		b.wantJoins(0)
	})
}

// panicky is an agent with a bug in a method that runs on its own goroutine.
type panicky struct{ cluster.Agent }

func (panicky) Raft(context.Context) (cluster.Raft, error) { panic("a bug") }

func TestAPanicOnAnotherGoroutineIsReported(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		config := b.client.JoinConfig(dead)
		config.Agent = panicky{config.Agent}
		b.ensure(time.Minute, config, report.CodeBug)
	})
}

func TestALateServerIsJoinedAtOnceWithoutMoreRounds(t *testing.T) {
	for _, late := range []time.Duration{3 * time.Second, 25 * time.Second} {
		onFakeClock(t, func(b *bench) {
			server := b.world.Add(memcluster.Config{BootstrapExpect: 1, Unstarted: true})
			time.AfterFunc(late, server.Start)
			b.ensure(time.Minute, b.client.JoinConfig(server.IP().String()), report.CodeJoined)
			b.wantTook(late, late+300*time.Millisecond)
			for i := 2; i < len(b.rounds)-1; i++ {
				if b.rounds[i]-b.rounds[i-1] < b.rounds[i-1]-b.rounds[i-2] {
					b.Errorf("the rounds did not back off: %v", b.rounds)
				}
			}
			if open := b.client.Counts().OpenLinks; open > 0 {
				b.Errorf("%d connections are left open", open)
			}
		})
	}
}

func TestAReportComesBackFromItsJSON(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		abroad := b.world.AddCluster(1, memcluster.Config{Datacenter: "dc2"})[0]
		config := b.world.AddCluster(1, memcluster.Config{})[0].JoinConfig(abroad.IP().String(), dead)
		config.Pool = cluster.WAN
		for _, result := range []report.Report{b.joiner(config).Explain(b.Context()),
			b.ensure(time.Minute, config, report.CodeJoined)} {
			var back report.Report
			text, err := json.Marshal(result)
			if err = cmp.Or(err, json.Unmarshal(text, &back)); err != nil || !reflect.DeepEqual(back, result) {
				b.Errorf("%+v came back as %+v, with error %v", result, back, err)
			}
		}
	})
}

func TestAPoolThatHasForgottenAClientDoesNotKeepItOutForGood(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		former, target := b.world.AddCluster(3, memcluster.Config{}), b.world.AddCluster(1, memcluster.Config{})
		// Only one of them is read, whose list then accounts for the others.
		b.client.Arrange(memcluster.Arrangement{Snapshot: former})
		config := b.client.JoinConfig(target[0].IP().String())
		config.Network = slowReads{b.client}
		b.ensure(time.Minute, config, report.CodeJoined)
	})
}
