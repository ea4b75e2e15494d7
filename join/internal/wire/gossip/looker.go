package gossip

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

const (
	maxOpenLooks = 32
	maxOpenOfAll = 10_000 // under [Access.AllAtOnce]
	// A read makes its target encode the whole pool, so reads take turns.
	readsAtOnce      = 1
	readsAtOnceOfAll = 8 // when every pool has to be read anyway
	// readTurn is how long a read keeps its turn, so that stalls delay nobody for long.
	readTurn = 150 * time.Millisecond
)

// Conn is an open connection to a gossip port. [Link] is the real one.
type Conn interface {
	// Read reads the pool, once. keys is empty for a pool without encryption.
	Read(ctx context.Context, keys [][]byte, sendClear bool) (cluster.Look, error)
	Close() error
}

// Access is how the pools of one kind are reached.
type Access struct {
	Dial       func(context.Context, netip.AddrPort) (Conn, error)
	Pool       cluster.Pool
	Encrypted  bool
	Keys       [][]byte
	SendsClear bool // as in cluster.Gossip
	// AllAtOnce dials as many addresses as this process may have sockets for, so that silent ones cost what one does.
	AllAtOnce bool
	// DialTime, if set, replaces the usual time for a dial.
	DialTime time.Duration
	// ReadTime, if set, may give an address another time for its read than the usual one.
	ReadTime func(netip.AddrPort) time.Duration
}

// limits gives the time for a dial and for a read, which is longer between datacenters.
func (a Access) limits() (dial, read time.Duration) {
	if a.Pool == cluster.WAN {
		return 3 * time.Second, 5 * time.Second
	}
	return cmp.Or(a.DialTime, time.Second), 2 * time.Second
}

func (a Access) readLimit(addr netip.AddrPort) time.Duration {
	_, limit := a.limits()
	if a.ReadTime != nil {
		return max(limit, a.ReadTime(addr))
	}
	return limit
}

// Looker dials addresses and reads their pools, side by side and within bounds.
// It starts work only when told to, so no pool is read after its caller has
// seen enough. Only one goroutine may call it.
type Looker struct {
	access  Access
	maxOpen int

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	events  chan Event

	open    map[netip.AddrPort]bool      // being dialled, waiting for a turn, or being read
	waiting []Event                      // connected, and waiting for a turn
	reading map[netip.AddrPort]time.Time // when each read began
}

// Event carries a new connection, or else the end of a look.
type Event struct {
	look cluster.Look
	conn Conn
}

// NewLooker makes a Looker whose work ends with ctx. The caller must Close it.
func NewLooker(ctx context.Context, access Access) *Looker {
	ctx, cancel := context.WithCancel(ctx)
	maxOpen := maxOpenLooks
	if access.AllAtOnce {
		maxOpen = max(maxOpen, min(maxOpenOfAll, openFileLimit()/2))
	}
	return &Looker{
		access: access, maxOpen: maxOpen, ctx: ctx, cancel: cancel,
		events:  make(chan Event, maxOpenLooks),
		open:    map[netip.AddrPort]bool{},
		reading: map[netip.AddrPort]time.Time{},
	}
}

// Advance starts what dials and reads it may, and drops connections that are
// no longer wanted. It returns how long until a
// turn comes free, or zero if nothing waits for one.
func (l *Looker) Advance(wanted []netip.AddrPort, all bool) time.Duration {
	l.waiting = slices.DeleteFunc(l.waiting, func(event Event) bool {
		if slices.Contains(wanted, event.look.Addr) {
			return false
		}
		_ = event.conn.Close()
		delete(l.open, event.look.Addr)
		return true
	})
	for _, addr := range wanted {
		if len(l.open) == l.maxOpen {
			break
		}
		if !l.open[addr] {
			l.open[addr] = true
			l.start(addr, func() Event { return l.dial(addr) })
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
		l.reading[next.look.Addr] = time.Now()
		limit := l.access.readLimit(next.look.Addr)
		l.start(next.look.Addr, func() Event { return l.read(next.conn, limit) })
	}
	if len(l.waiting) == 0 {
		return 0
	}
	return soonest
}

func (l *Looker) start(addr netip.AddrPort, work func() Event) {
	l.running.Go(func() {
		var event Event
		if bug := cluster.Catch(func() { event = work() }); bug != nil {
			event = ended(cluster.LookUnreached, bug)
		}
		event.look.Addr = addr
		select {
		case l.events <- event:
		case <-l.ctx.Done():
			event.hangUp()
		}
	})
}

func (e Event) hangUp() {
	if e.conn != nil {
		_ = e.conn.Close()
	}
}

func ended(outcome cluster.LookOutcome, cause *report.Error) Event {
	return Event{look: cluster.Look{Outcome: outcome, Failure: cause}}
}

// Connected gives the addresses that have answered a dial, and whose look has not ended.
func (l *Looker) Connected() map[netip.AddrPort]bool {
	connected := make(map[netip.AddrPort]bool, len(l.waiting)+len(l.reading))
	for _, event := range l.waiting {
		connected[event.look.Addr] = true
	}
	for addr := range l.reading {
		connected[addr] = true
	}
	return connected
}

// Events has one for each step that ends. Hand it to [Looker.Take].
func (l *Looker) Events() <-chan Event { return l.events }

// Take takes in an event and any others that are ready, and gives the looks that have ended.
func (l *Looker) Take(event Event) (looks []cluster.Look) {
	for {
		if event.conn != nil {
			l.waiting = append(l.waiting, event)
		} else {
			delete(l.open, event.look.Addr)
			delete(l.reading, event.look.Addr)
			if !cluster.Expired(l.ctx) {
				looks = append(looks, event.look)
			}
		}
		select {
		case event = <-l.events:
		default:
			return looks
		}
	}
}

func (l *Looker) dial(addr netip.AddrPort) Event {
	limit, _ := l.access.limits()
	ctx, cancel := context.WithTimeout(l.ctx, limit)
	defer cancel()
	conn, err := l.access.Dial(ctx, addr)
	switch {
	case err != nil:
		return ended(cluster.LookUnreached, DialFailure(ctx, err, limit))
	case l.access.Encrypted && len(l.access.Keys) == 0 && !l.access.SendsClear:
		// A read without the key would only put an error in the target's log.
		_ = conn.Close()
		return ended(cluster.LookKeyless, nil)
	}
	return Event{conn: conn}
}

func (l *Looker) read(conn Conn, limit time.Duration) Event {
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithTimeout(l.ctx, limit)
	defer cancel()
	look := Read(ctx, conn, l.access.Keys, l.access.SendsClear)
	switch {
	case look.Outcome == cluster.LookStalled:
		look.Failure, look.Limit = report.Fail(report.CodeUnconfirmed, "no member list in %s", limit), limit
	case look.Outcome == cluster.LookOtherKey && l.access.Encrypted && len(l.access.Keys) == 0:
		return ended(cluster.LookKeyless, nil) // the agent may have the key to that answer
	}
	return Event{look: look}
}

// DialFailure says why a dial failed, which ctx gave that limit.
func DialFailure(ctx context.Context, err error, limit time.Duration) *report.Error {
	if cluster.Expired(ctx) {
		return report.Fail(report.CodeNoAnswer, "no answer in %s", limit)
	}
	return report.AsFailure(err, report.CodeDialFailed)
}

// Read reads the pool on a connection, and gives a failure its outcome.
func Read(ctx context.Context, conn Conn, keys [][]byte, sendClear bool) cluster.Look {
	look, err := conn.Read(ctx, keys, sendClear)
	if err == nil {
		return look
	}
	look = cluster.Look{Outcome: cluster.LookUnreadable, Failure: report.AsFailure(err, report.CodeUnconfirmed)}
	if errors.Is(err, context.DeadlineExceeded) {
		look.Outcome = cluster.LookStalled
	} else if look.Failure.Reason == report.CodeWrongGossipKey {
		look.Outcome = cluster.LookOtherKey
	}
	return look
}

// Close ends every look that is under way, and waits for it.
func (l *Looker) Close() {
	l.cancel()
	l.running.Wait()
	for len(l.events) > 0 {
		l.waiting = append(l.waiting, <-l.events)
	}
	for _, event := range l.waiting {
		event.hangUp()
	}
}
