package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/report"
)

const (
	serversName   = "servers.test"
	spareName     = "spare.test" // the same servers, with faults of its own
	neighbourName = "next-door.test"

	homeKey  = "aG9tZWhvbWVob21laG9tZQ=="
	otherKey = "b3RoZXJvdGhlcm90aGVybw=="

	// faultsLast is long enough for failures to be noticed, and for blind joins.
	faultsLast = 45 * time.Second
	// healingLimit covers a reconnect, an election, and the 5 minutes for which an alias is trusted.
	healingLimit = 8 * time.Minute
)

var (
	balancer = netip.MustParseAddrPort("192.0.2.1:8301")
	silentIP = netip.MustParseAddr("192.0.2.2")
	stallIP  = netip.MustParseAddr("192.0.2.3")
)

// dice are a seed's choices. Each goroutine has its own, so that a seed replays.
type dice struct{ *rand.Rand }

func (d dice) fork() dice             { return dice{rand.New(rand.NewPCG(d.Uint64(), d.Uint64()))} }
func (d dice) percent(share int) bool { return d.IntN(100) < share }

func (d dice) upTo(most time.Duration) time.Duration { return 1 + time.Duration(d.Int64N(int64(most))) }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func some[T any](d dice, all []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(T) bool { return d.percent(50) })
}

// fleet is one seed's world: a home cluster, whose hosts run consul-join, and
// often a second cluster next door. Only the goroutine that plays it changes it.
type fleet struct {
	*record
	dice
	ctx   context.Context
	world *memcluster.World

	key        string
	tls, acls  bool
	size       int // the home cluster's bootstrap_expect
	hosts      []*host
	neighbours []*memcluster.Agent
	latency    time.Duration // of the slowest call

	agenda   []event     // sorted by time
	events   int         // played so far
	awaited  int         // jobs that run meanwhile
	finished chan func() // what follows each of them
	running  sync.WaitGroup
	retired  sync.Map // agents that will never start again; any goroutine may ask
}

type event struct {
	at time.Time
	do func()
}

func newFleet(ctx context.Context, r *record) *fleet {
	f := &fleet{record: r, ctx: ctx, dice: dice{rand.New(rand.NewPCG(r.seed, 0))}, finished: make(chan func())}
	f.latency = pick(f.dice, time.Millisecond, 5*time.Millisecond, 40*time.Millisecond)
	f.world = memcluster.New(memcluster.Options{
		Seed: r.seed, Log: r.logAt,
		Latency:   f.latency,
		Gossip:    f.upTo(time.Second),
		Failure:   time.Second + f.upTo(7*time.Second),
		Reconnect: 5*time.Second + f.upTo(40*time.Second),
		Election:  f.upTo(7 * time.Second),
		Promotion: f.upTo(10 * time.Second),
	})
	f.world.Silence(netip.AddrPortFrom(silentIP, memcluster.LANPort))
	f.world.Stall(netip.AddrPortFrom(stallIP, memcluster.LANPort))
	f.key, f.size = pick(f.dice, "", "", homeKey), pick(f.dice, 1, 1, 3, 3, 3, 3, 3, 5)
	f.tls, f.acls = f.percent(40), f.percent(30)
	f.log("the fleet has a gossip key: %t, TLS: %t, ACLs: %t", f.key != "", f.tls, f.acls)
	r.describe = f.describe
	f.buildNeighbours()
	f.buildHome()
	f.publish()
	return f
}

func (f *fleet) describe() string {
	var text strings.Builder
	for _, agent := range f.world.Agents() {
		if s := agent.State(report.LAN); !s.Stopped || s.Cluster != 0 && !f.isRetired(agent) {
			fmt.Fprintf(&text, "\n               %s %s runs: %t, alive %v, failed %v", agent, agent.Config().NodeID, s.Running,
				s.Alive, s.Failed)
			if s.Cluster != 0 {
				fmt.Fprintf(&text, ", log %d at %v, peers %v, leader %v", s.Cluster, s.LogEnd, s.Peers, s.Leader)
			}
		}
	}
	return text.String()
}

// secure gives an agent the fleet's key, ACLs and TLS, whose files consul-join may not be shown.
func (f *fleet) secure(config memcluster.Config) memcluster.Config {
	config.GossipKey, config.ACLs = f.key, f.acls
	if f.tls {
		config.RPC = pick(f.dice, memcluster.MutualTLS, memcluster.MutualTLSHidden)
	}
	return config
}

func (f *fleet) isRetired(agent *memcluster.Agent) bool {
	_, retired := f.retired.Load(agent)
	return retired
}

func (f *fleet) buildNeighbours() {
	if f.percent(25) {
		return
	}
	// Most often nothing but the rule keeps the two clusters apart.
	config := f.secure(memcluster.Config{Name: "stranger"})
	switch f.IntN(6) {
	case 0:
		config.Datacenter = "dc2"
	case 1:
		config.GossipKey = otherKey
	}
	f.neighbours = f.world.AddCluster(pick(f.dice, 1, 3), config)
	if f.percent(40) {
		config.Name = "lodger"
		f.neighbours = append(f.neighbours, f.world.Add(config))
		f.world.Connect(report.LAN, f.neighbours...)
	}
	f.log("next door is %s, with the same key: %t", f.neighbours[0].Config().Datacenter, config.GossipKey == f.key)
}

// buildHome makes a cluster that either works already, or boots in a random order.
func (f *fleet) buildHome() {
	var agents []*memcluster.Agent
	warm := f.percent(55)
	if warm {
		agents = f.world.AddCluster(f.size, f.secure(memcluster.Config{Name: "server"}))
	}
	for len(agents) < f.size {
		agents = append(agents, f.world.Add(f.secure(memcluster.Config{
			Name: fmt.Sprint("server", len(agents)+1), BootstrapExpect: f.size, Unstarted: true,
		})))
	}
	for i := range 1 + f.IntN(2) {
		joined := warm && f.percent(60)
		client := f.world.Add(f.secure(memcluster.Config{Name: fmt.Sprint("client", i+1), Unstarted: !joined}))
		if joined {
			f.world.Connect(report.LAN, agents[0], client)
		}
		agents = append(agents, client)
	}
	for _, agent := range agents {
		f.hosts = append(f.hosts, &host{agent: agent})
	}
	for _, h := range f.hosts {
		f.after(f.upTo(15*time.Second), func() { f.revive(h) })
		f.equip(h)
	}
}

// servers are the home servers that have not been replaced.
func (f *fleet) servers() []*host {
	return slices.DeleteFunc(slices.Clone(f.hosts), func(h *host) bool { return isClient(h.agent) || h.unlisted })
}

func agentsOf(hosts []*host) []*memcluster.Agent {
	agents := make([]*memcluster.Agent, len(hosts))
	for i, h := range hosts {
		agents[i] = h.agent
	}
	return agents
}

// publish brings DNS and the load balancer up to date.
func (f *fleet) publish() {
	servers := agentsOf(f.servers())
	f.log("DNS and the load balancer name %s", servers)
	f.world.SetName(serversName, memcluster.Record{IPs: memcluster.IPs(servers...)})
	f.world.SetName(spareName, memcluster.Record{IPs: memcluster.IPs(servers...)})
	f.world.SetName(neighbourName, memcluster.Record{IPs: memcluster.IPs(f.neighbours...)})
	f.balance(servers)
}

func (f *fleet) balance(backends []*memcluster.Agent) {
	var addrs []netip.AddrPort
	for _, agent := range backends {
		addrs = append(addrs, agent.LANAddr())
	}
	f.world.Balance(balancer, addrs...)
}

// after books an event. What would come after the faults stop, comes as they do.
func (f *fleet) after(wait time.Duration, do func()) {
	at := time.Now().Add(min(wait, faultsLast-time.Since(f.began)))
	place := slices.IndexFunc(f.agenda, func(e event) bool { return e.at.After(at) })
	if place < 0 {
		place = len(f.agenda)
	}
	f.agenda = slices.Insert(f.agenda, place, event{at, do})
}

// meanwhile runs a job while the faults go on. What follows it may change the fleet.
func (f *fleet) meanwhile(job, then func()) {
	f.awaited++
	go func() {
		job()
		f.finished <- then
	}()
}

func (f *fleet) playNext() {
	var due <-chan time.Time
	if len(f.agenda) > 0 {
		due = time.After(time.Until(f.agenda[0].at))
	}
	select {
	case then := <-f.finished:
		f.awaited--
		then()
	case <-due:
		next := f.agenda[0]
		f.agenda = f.agenda[1:]
		f.events++
		next.do()
	}
}

func (f *fleet) play() {
	for range 1 + f.IntN(6) {
		f.after(f.upTo(faultsLast), func() { pick(f.dice, faults...)(f) })
	}
	for len(f.agenda) > 0 || f.awaited > 0 {
		f.playNext()
	}
	f.log("the faults stop")
	f.awaitHealing()
	for _, h := range f.hosts {
		h.shutDown()
	}
	f.running.Wait()
}
