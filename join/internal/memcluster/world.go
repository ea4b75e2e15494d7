// Package memcluster is an in-memory world of Consul agents, for tests that
// run on the fake clock of testing/synctest.
//
//	world := memcluster.New(memcluster.Options{})
//	servers := world.AddCluster(3, memcluster.Config{})
//	client := world.Add(memcluster.Config{})
//	world.SetName("consul.test", memcluster.Record{IPs: memcluster.IPs(servers...)})
//	joiner, err := round.New(context.Background(), client.JoinConfig("consul.test"))
//
// An [Agent] is a [cluster.Agent], and the [observe.Network] of its host. The [World]
// is a [observe.Resolver]. Every method may be called from any goroutine. The
// world starts none of its own: it catches up with the clock whenever it is
// used, so there is nothing to close.
//
// The package's conformance test shows that the agents answer as real ones do.
// Two things are left out: a join across the LAN and WAN ports pollutes no pool,
// and an agent reconnects only to the member that it lost, never to a stranger
// that has its address.
package memcluster

import (
	"cmp"
	"context"
	"net/netip"
	"sync"
	"time"
)

// Options set the pace of a world. Zero means the default.
type Options struct {
	Gossip    time.Duration // for news to cross a pool; 200 ms
	Failure   time.Duration // until a silent member is marked failed; 6 s
	Reconnect time.Duration // until a failed member that answers again is found; 30 s
	Election  time.Duration // until a quorum has a leader; 2 s
	Promotion time.Duration // until a new Raft peer votes; 10 s
	// Latency is the longest that a call takes when nothing is wrong; none. It
	// varies from call to call, so that goroutines wake one at a time.
	Latency time.Duration
	// Still stops gossip and Raft, so that the world stays as [Agent.Arrange] has it.
	Still bool
	// Seed decides each latency, and each choice of a load balancer.
	Seed uint64
	// Log, if set, is told what happens. It must not use the world.
	Log func(at time.Time, format string, args ...any)
}

// World holds agents, the network between them, and DNS.
type World struct {
	options Options
	created time.Time

	mu       sync.Mutex
	now      time.Time // of the state below
	due      time.Time // when the state next changes by itself; zero for never
	spreadAt time.Time // when news reaches the rest of each pool; zero without news
	version  int
	agents   []*Agent
	clusters []*raftLog
	named    map[string]*raftLog // by Arrange
	met      map[[2]int]bool     // by the clusters' numbers
	joins    []*pendingJoin
	hosts    map[netip.Addr]*Agent // the agent that last started at each IP
	services map[netip.AddrPort]service
	names    map[string]Record
	lookups  map[string]int
}

// New returns an empty world.
func New(options Options) *World {
	options.Gossip = cmp.Or(options.Gossip, 200*time.Millisecond)
	options.Failure = cmp.Or(options.Failure, 6*time.Second)
	options.Reconnect = cmp.Or(options.Reconnect, 30*time.Second)
	options.Election = cmp.Or(options.Election, 2*time.Second)
	options.Promotion = cmp.Or(options.Promotion, 10*time.Second)
	return &World{
		options: options, created: time.Now(),
		hosts:    map[netip.Addr]*Agent{},
		services: map[netip.AddrPort]service{},
		names:    map[string]Record{},
		met:      map[[2]int]bool{},
		named:    map[string]*raftLog{},
		lookups:  map[string]int{},
	}
}

// lock takes the world, and brings it up to the present.
func (w *World) lock() {
	w.mu.Lock()
	now := time.Now()
	for !w.due.IsZero() && !w.due.After(now) {
		w.now = w.due
		w.step()
	}
	w.now = now
}

func (w *World) unlock() { w.mu.Unlock() }

// change applies an edit, and works out what follows from it.
func (w *World) change(edit func()) {
	w.lock()
	defer w.unlock()
	edit()
	w.announce()
	w.step()
}

// step does all that is due at w.now, and finds out when more will be.
func (w *World) step() {
	w.due = time.Time{}
	w.version++
	w.finishJoins()
	for _, a := range w.agents {
		a.rejoin()
	}
	if !w.options.Still {
		w.stepGossip()
		w.stepRaft()
	}
}

// reached reports whether a moment has come. If not, it books a step for it.
func (w *World) reached(moment time.Time) bool {
	if !moment.After(w.now) {
		return true
	}
	if w.due.IsZero() || moment.Before(w.due) {
		w.due = moment
	}
	return false
}

// lasted reports whether a state has held for delay. since is its stopwatch.
func (w *World) lasted(since *time.Time, delay time.Duration) bool {
	if since.IsZero() {
		*since = w.now
	}
	if !w.reached(since.Add(delay)) {
		return false
	}
	*since = time.Time{}
	return true
}

func (w *World) log(format string, args ...any) {
	if w.options.Log != nil {
		w.options.Log(w.now, format, args...)
	}
}

// draw gives a random number that depends on the seed, the time and the salt,
// and so not on the order in which goroutines happen to run.
func (w *World) draw(salt uint64) uint64 {
	return mix(mix(w.options.Seed^mix(salt)) + uint64(time.Since(w.created)))
}

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func saltOf(text []byte) (salt uint64) {
	for _, b := range text {
		salt = salt*257 + uint64(b)
	}
	return salt
}

func (w *World) latency(salt uint64) time.Duration {
	if w.options.Latency == 0 {
		return 0
	}
	return 1 + time.Duration(w.draw(salt)%uint64(w.options.Latency))
}

func sleep(ctx context.Context, wait time.Duration) error {
	if wait <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// hang is a call that nobody answers.
func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}
