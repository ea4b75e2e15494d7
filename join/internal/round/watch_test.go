package round_test

import (
	"context"
	"errors"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-join/consul-join/join/internal/await"
	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/internal/round"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

// watching is a Watch in the background.
type watching struct {
	*bench
	joiner *round.Joiner
	latest chan report.Report // holds the last round
}

func (b *bench) watch(targets ...string) watching {
	return b.watchWith(b.client.JoinConfig(targets...))
}

func (b *bench) watchWith(config round.Config) watching {
	w := watching{bench: b, latest: make(chan report.Report, 1)}
	w.latest <- report.Report{}
	config.OnRound = func(result report.Report) {
		<-w.latest
		w.latest <- result
	}
	w.joiner = b.joiner(config)
	ctx, cancel := context.WithCancel(b.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.joiner.Watch(ctx, nil)
	}()
	b.Cleanup(func() {
		cancel()
		<-done
	})
	return w
}

func (w watching) after(wait time.Duration, want report.Code) report.Report {
	w.Helper()
	time.Sleep(wait)
	synctest.Wait()
	result := <-w.latest
	w.latest <- result
	if result.Reason != want {
		w.Fatalf("at %s: got %s (%s), want %s", time.Since(w.start), result.Reason, result.Message, want)
	}
	return result
}

// 5,000 watchers must stay under 250 requests a second, and each be confirmed in every minute.
func TestAQuietHour(t *testing.T) {
	for name, config := range map[string]memcluster.Config{"by the catalog": {}, "by a look": {ACLs: true}} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(b *bench) {
				b.client = b.world.Add(config)
				b.name("consul.test", b.world.AddCluster(3, memcluster.Config{})...)
				w := b.watch("consul.test")
				w.after(5*time.Second, report.CodeJoined)
				start, lookups := b.client.Counts(), b.world.Lookups("consul.test")
				for range 60 {
					before := b.client.Counts()
					result, after := w.after(time.Minute, report.CodeJoined), b.client.Counts()
					asked := after.Reads > before.Reads || !config.ACLs && after.Catalog > before.Catalog
					if !result.Confirmed || !asked {
						b.Fatalf("in a minute the counts went from %+v to %+v; confirmed: %t", before, after, result.Confirmed)
					}
				}
				end, perSecond := b.client.Counts(), 5000.0/3600
				requests := 2 * (end.Raft - start.Raft + end.Catalog - start.Catalog)
				if config.ACLs {
					// A catalog that was denied is not asked again, and the leader is reached in one request.
					requests = end.Raft - start.Raft + end.Reads - start.Reads
				}
				queries := 2 * (b.world.Lookups("consul.test") - lookups)
				if float64(max(requests, queries))*perSecond >= 250 {
					b.Errorf("%d requests and %d DNS queries in an hour", requests, queries)
				}
			})
		})
	}
}

// The only server is rebuilt at its address before gossip has missed it, so the agent's local state shows nothing.
func TestAWatcherThatWasDroppedNoticesWithinAMinute(t *testing.T) {
	for i := range 40 {
		synctest.Test(t, func(t *testing.T) {
			world := memcluster.New(memcluster.Options{Failure: time.Hour, Reconnect: time.Hour})
			b := &bench{T: t, world: world, client: world.Add(memcluster.Config{ACLs: i%2 == 0}), start: time.Now()}
			old := world.AddCluster(1, memcluster.Config{Name: "server"})[0]
			w := b.watch(old.IP().String())
			w.after(time.Minute+time.Duration(i)*3*time.Second, report.CodeJoined)
			b.wantJoins(1)

			old.Crash()
			world.Add(memcluster.Config{Name: old.Name(), BootstrapExpect: 1, IP: old.IP()})
			w.after(time.Minute, report.CodeJoined)
			b.wantJoins(2)
		})
	}
}

func TestNewsFromTheAgentStartsARoundWithinASecond(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		server := b.world.AddCluster(1, memcluster.Config{})[0]
		config := b.client.JoinConfig(dead)
		config.Require = policy.RequireServer
		w := b.watchWith(config)
		w.after(5*time.Minute, report.CodeNotJoined)
		b.world.Connect(cluster.LAN, server, b.client)
		w.after(time.Second, report.CodeJoined)

		w.after(time.Minute, report.CodeJoined)
		for server.Crash(); len(b.client.State(cluster.LAN).Failed) == 0; {
			time.Sleep(10 * time.Millisecond)
		}
		if result := w.after(time.Second, report.CodeNotJoined); result.Findings[1].Code != checks.CodeNoServers {
			b.Errorf("got %+v", result.Findings)
		}
	})
}

func TestALoadBalancerIsReadOnlyNowAndThen(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		b.world.Balance(netip.MustParseAddrPort(dead+":8301"), b.world.AddCluster(1, memcluster.Config{})[0].LANAddr())
		w := b.watch(dead)
		w.after(time.Minute, report.CodeJoined)
		before := b.client.Counts().Reads
		w.after(time.Hour, report.CodeJoined)
		if reads := b.client.Counts().Reads - before; reads < 11 || reads > 12 {
			b.Errorf("read the pool %d times in an hour", reads)
		}
		b.wantJoins(1)
	})
}

func TestLastGoodAddressesJudgeButAreNeverJoined(t *testing.T) {
	for name, outage := range map[string]memcluster.Record{
		"an error": {Err: errors.New("server failure")},
		"silence":  {Delay: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(b *bench) {
				old := b.world.AddCluster(1, memcluster.Config{})[0]
				b.name("consul.test", old)
				w := b.watch("consul.test")
				w.after(5*time.Second, report.CodeJoined)

				b.world.SetName("consul.test", outage)
				for range 120 { // two rounds
					w.after(time.Second, report.CodeJoined)
				}
				if result := w.after(0, report.CodeJoined); len(result.Warnings) != 1 {
					b.Errorf("got the warnings %q", result.Warnings)
				}

				old.Crash()
				b.world.Add(memcluster.Config{BootstrapExpect: 1, IP: old.IP()})
				w.after(2*time.Minute, report.CodeUnresolved)
				b.wantJoins(1)
			})
		})
	}
}

func TestAMergeStaysRefusedUntilWake(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		own := b.world.AddCluster(1, memcluster.Config{})[0]
		b.world.Connect(cluster.LAN, own, b.client)
		b.name("consul.test", b.world.AddCluster(1, memcluster.Config{})...)
		w := b.watch("consul.test")
		w.after(time.Second, report.CodeWouldMerge)

		own.PowerOff()
		if result := w.after(10*time.Minute, report.CodeWouldMerge); result.Rounds > 80 {
			b.Errorf("made %d rounds, which is not the slowest pace", result.Rounds)
		}
		b.wantJoins(0)
		w.joiner.Wake()
		w.after(3*time.Second, report.CodeJoined)
	})
}

func TestAProviderIsCalledSparingly(t *testing.T) {
	const provider = "provider=aws region=test"
	onFakeClock(t, func(b *bench) {
		server := b.world.Add(memcluster.Config{BootstrapExpect: 1, Unstarted: true})
		b.name(provider, server)
		w := b.watch(provider)
		w.after(29*time.Second, report.CodeNotJoined)
		if calls := b.world.Lookups(provider); calls < 2 || calls > 3 {
			b.Errorf("%d calls in 29 s while not joined", calls)
		}

		server.Start()
		w.after(time.Minute, report.CodeJoined)
		before := b.world.Lookups(provider)
		w.after(time.Hour, report.CodeJoined)
		if calls := b.world.Lookups(provider) - before; calls < 11 || calls > 12 {
			b.Errorf("%d calls in an hour while joined", calls)
		}
	})
}

func TestWaitReturnsWithinASecondOfTheState(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		servers := b.world.AddCluster(2, memcluster.Config{})
		b.world.Connect(cluster.LAN, servers[0], b.client)
		condition := await.Condition{Servers: 3, Leader: true}
		config := await.Config{Agent: b.client, Network: b.client}
		result := await.Wait(b.within(time.Minute), config, condition)
		if result.Message != "waiting for more servers (2 of 3 servers)" {
			b.Errorf("got %+v", result)
		}

		time.AfterFunc(time.Minute, func() {
			b.world.Connect(cluster.LAN, servers[0], b.world.Add(memcluster.Config{Server: true}))
		})
		if result := await.Wait(b.within(time.Hour), config, condition); result.Err() != nil {
			b.Errorf("got %+v", result)
		}
		b.wantTook(2*time.Minute, 2*time.Minute+time.Second)
		b.wantJoins(0)
	})
}

func keyless(agent *memcluster.Agent, targets ...string) round.Config {
	config := agent.JoinConfig(targets...)
	config.Profile.Gossip.Key = ""
	return config
}

func TestAnAddressThatWasJoinedUnreadIsAnAliasWhileTheTargetsGiveIt(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		encrypted := memcluster.Config{GossipKey: "aG9tZWhvbWVob21laG9tZQ=="}
		server, client := b.world.AddCluster(1, encrypted)[0], b.world.Add(encrypted)
		balancer := netip.MustParseAddrPort("192.0.2.1:8301")
		b.world.Balance(balancer, server.LANAddr())
		nameTheBalancer := func() { b.world.SetName("consul.test", memcluster.Record{IPs: []netip.Addr{balancer.Addr()}}) }
		nameTheBalancer()
		w := b.watchWith(keyless(client, "consul.test"))
		w.after(time.Minute, report.CodeJoined)

		client.MarkLeaving(server)
		w.after(2*time.Minute, report.CodeJoined)

		b.name("consul.test", server)
		w.after(2*time.Minute, report.CodeJoined)
		b.world.Balance(balancer, b.world.AddCluster(1, encrypted)[0].LANAddr())
		nameTheBalancer()
		w.after(2*time.Minute, report.CodeUnconfirmed)
	})
}

func TestAServerFindsItsPeerAtAnAddressThatItHasRefused(t *testing.T) {
	onFakeClock(t, func(b *bench) {
		servers := b.world.AddCluster(3, memcluster.Config{})
		moved := servers[2].Move()
		stranger := b.world.AddCluster(1, memcluster.Config{IP: moved.IP()})[0]
		w := b.watchWith(servers[0].JoinConfig(moved.IP().String()))
		w.after(time.Minute, report.CodeWouldMerge)

		servers[1].Crash()
		stranger.Crash()
		names := []string{servers[0].Name(), servers[1].Name()}
		if err := moved.ForgetMembers(b.Context(), "", "", names); err != nil { // or Serf would make the join
			b.Fatal(err)
		}
		moved.Start()
		w.after(time.Minute, report.CodeJoined)
	})
}
