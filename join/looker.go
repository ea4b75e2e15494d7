package join

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"time"
)

const (
	maxOpenLooks = 32
	// A read makes its target encode the whole pool, so reads take turns.
	readsAtOnce      = 1
	readsAtOnceOfAll = 8 // when every pool has to be read anyway
	// readTurn is how long a read keeps its turn, so that stalls delay nobody for long.
	readTurn = 150 * time.Millisecond
)

// looker dials addresses and reads their pools. Only the round's goroutine
// calls it, and it starts work only when told to, so no pool is read after
// the rule has seen enough.
type looker struct {
	network Network
	pool    Pool
	self    *Self
	keys    [][]byte

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	events  chan lookEvent

	open    map[netip.AddrPort]bool      // being dialled, waiting for a turn, or being read
	waiting []lookEvent                  // connected, and waiting for a turn
	reading map[netip.AddrPort]time.Time // when each read began
}

// lookEvent carries a new connection, or the end of a look.
type lookEvent struct {
	addr  netip.AddrPort
	link  Link
	sight *sight
}

func newLooker(ctx context.Context, network Network, pool Pool, self *Self, keys [][]byte) *looker {
	ctx, cancel := context.WithCancel(ctx)
	return &looker{
		network: network, pool: pool, self: self, keys: keys,
		ctx: ctx, cancel: cancel,
		events:  make(chan lookEvent, maxOpenLooks), // an open look has one event at most
		open:    map[netip.AddrPort]bool{},
		reading: map[netip.AddrPort]time.Time{},
	}
}

// advance starts what dials and reads it may. It returns how long until a
// turn comes free, or zero if nothing waits for one.
func (l *looker) advance(wanted []netip.AddrPort, all bool) time.Duration {
	for _, addr := range wanted {
		if len(l.open) == maxOpenLooks {
			break
		}
		if !l.open[addr] {
			l.open[addr] = true
			l.start(addr, func() lookEvent { return l.dial(addr) })
		}
	}

	turns := readsAtOnce
	if all {
		turns = readsAtOnceOfAll
	}
	soonest := readTurn
	for _, began := range l.reading {
		if left := readTurn - time.Since(began); left > 0 {
			turns--
			soonest = min(soonest, left)
		}
	}
	for ; turns > 0 && len(l.waiting) > 0; turns-- {
		next := l.waiting[0]
		l.waiting = l.waiting[1:]
		l.reading[next.addr] = time.Now()
		l.start(next.addr, func() lookEvent { return l.read(next.addr, next.link) })
	}
	if len(l.waiting) == 0 {
		return 0
	}
	return soonest
}

func (l *looker) start(addr netip.AddrPort, work func() lookEvent) {
	l.running.Go(func() {
		var event lookEvent
		if bug := catch(func() { event = work() }); bug != nil {
			event = lookEvent{addr: addr, sight: &sight{dialErr: bug}}
		}
		l.events <- event
	})
}

// take records an event, and any others that are ready.
func (l *looker) take(event lookEvent, sights map[netip.AddrPort]*sight) {
	for {
		if event.sight == nil {
			l.waiting = append(l.waiting, event)
		} else {
			delete(l.open, event.addr)
			delete(l.reading, event.addr)
			if !expired(l.ctx) {
				sights[event.addr] = event.sight
			}
		}
		select {
		case event = <-l.events:
		default:
			return
		}
	}
}

func (l *looker) dial(addr netip.AddrPort) lookEvent {
	limit := l.pool.limits().dial
	ctx, cancel := context.WithTimeout(l.ctx, limit)
	defer cancel()
	link, err := l.network.Dial(ctx, addr)
	switch {
	case err != nil && expired(ctx):
		return lookEvent{addr: addr, sight: &sight{dialErr: failure(ReasonNoAnswer, "no answer in %s", limit)}}
	case err != nil:
		return lookEvent{addr: addr, sight: &sight{dialErr: asError(err, ReasonDialFailed)}}
	case l.self.gossip(l.pool).Encrypted && len(l.keys) == 0:
		// A read without the key would only put an error in the target's log.
		_ = link.Close()
		return lookEvent{addr: addr, sight: &sight{noKey: true}}
	}
	return lookEvent{addr: addr, link: link}
}

func (l *looker) read(addr netip.AddrPort, link Link) lookEvent {
	defer func() { _ = link.Close() }()
	limit := l.pool.limits().look
	ctx, cancel := context.WithTimeout(l.ctx, limit)
	defer cancel()
	members, err := link.ReadPool(ctx, l.keys)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return lookEvent{addr: addr, sight: &sight{stalled: true, readErr: failure(ReasonUnconfirmed, "no member list in %s", limit)}}
	case err != nil:
		return lookEvent{addr: addr, sight: &sight{readErr: asError(err, ReasonUnconfirmed)}}
	}
	return lookEvent{addr: addr, sight: digest(members, addr, l.self, l.pool)}
}

// close ends every look that is under way, and waits for it.
func (l *looker) close() {
	l.cancel()
	l.running.Wait()
	for len(l.events) > 0 {
		l.waiting = append(l.waiting, <-l.events)
	}
	for _, event := range l.waiting {
		if event.link != nil {
			_ = event.link.Close()
		}
	}
}
