package join

import (
	"context"
	"sync"
	"time"

	"github.com/consul-join/consul-join/discover"
)

const (
	// A fleet shares one cloud API quota.
	providerPaceUnjoined = 10 * time.Second
	providerPaceJoined   = 5 * time.Minute
	// answerLifetime is how long an answer may be joined after it came.
	answerLifetime = 10 * time.Second
)

// Resolver turns a target into addresses. [discover.Resolver] is the real one.
type Resolver interface {
	Resolve(ctx context.Context, target discover.Target) discover.Result
}

// lookups resolves targets side by side. A look-up outlives the round that
// began it, so a slow target holds nothing up and is still heard.
type lookups struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	news    chan struct{} // holds a token when a look-up has ended

	mu       sync.Mutex
	byTarget map[discover.Target]*lookup
}

type lookup struct {
	began, ended time.Time
	underWay     bool
	unread       bool // no round has seen the latest result
	stale        bool // this round reuses a result that is too old to join
	latest       discover.Result
	lastGood     discover.Result
}

// answer is one target's part in a round.
type answer struct {
	discover.Result
	target    discover.Target
	resolving bool
	stale     bool // Endpoints are from an earlier look-up
}

func newLookups(ctx context.Context) *lookups {
	ctx, cancel := context.WithCancel(ctx)
	return &lookups{ctx: ctx, cancel: cancel, news: make(chan struct{}, 1)}
}

func (l *lookups) close() {
	l.cancel()
	l.running.Wait()
}

// begin starts a round's look-ups. joined is the last round's verdict.
func (l *lookups) begin(resolver Resolver, targets []discover.Target, joined bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	pace := providerPaceUnjoined
	if joined {
		pace = providerPaceJoined
	}

	earlier := l.byTarget
	l.byTarget = make(map[discover.Target]*lookup, len(targets))
	for _, target := range targets {
		state := earlier[target]
		if state == nil {
			state = &lookup{}
		}
		l.byTarget[target] = state

		old := time.Since(state.ended) > answerLifetime
		state.stale = false
		switch {
		case state.underWay:
		case state.unread && (!old || !joined):
		case target.Kind() == discover.KindProvider && time.Since(state.began) < pace:
			state.stale = old
		default:
			state.began, state.underWay = time.Now(), true
			l.running.Go(func() { l.finish(state, resolveSafely(l.ctx, resolver, target)) })
		}
	}
}

func resolveSafely(ctx context.Context, resolver Resolver, target discover.Target) (result discover.Result) {
	if bug := catch(func() { result = resolver.Resolve(ctx, target) }); bug != nil {
		result.Err = bug
	}
	return result
}

func (l *lookups) finish(state *lookup, result discover.Result) {
	if expired(l.ctx) {
		return // cut short, which says nothing about the target
	}
	l.mu.Lock()
	state.latest, state.ended, state.underWay, state.unread = result, time.Now(), false, true
	if result.Err == nil {
		state.lastGood = result
	}
	l.mu.Unlock()
	select {
	case l.news <- struct{}{}:
	default:
	}
}

// discardUnread makes the next round ask again.
func (l *lookups) discardUnread() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, state := range l.byTarget {
		state.unread = false
	}
}

// answers gives what is known of each target. One that failed, or is overdue,
// is stood in for by its last good addresses, marked stale.
func (l *lookups) answers(targets []discover.Target, overdue bool) []answer {
	l.mu.Lock()
	defer l.mu.Unlock()
	answers := make([]answer, len(targets))
	for i, target := range targets {
		state := l.byTarget[target]
		a := answer{Result: state.latest, target: target, resolving: state.underWay, stale: state.stale}
		state.unread = false
		switch {
		case state.underWay && !overdue:
			// The last error stands until it is disproved, which keeps the log still.
			a.Result = discover.Result{Err: state.latest.Err, Warnings: state.latest.Warnings}
		case state.underWay || state.latest.Err != nil:
			a.Endpoints, a.CNAMEs, a.stale = state.lastGood.Endpoints, state.lastGood.CNAMEs, true
		}
		answers[i] = a
	}
	return answers
}
