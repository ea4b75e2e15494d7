// Package targets turns a run's targets into addresses, round after round.
package targets

import (
	"context"
	"sync"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
)

const (
	// A fleet shares one cloud API quota.
	providerPaceUnjoined = 10 * time.Second
	providerPaceJoined   = 5 * time.Minute
	// answerLifetime is how long an answer may be joined after it came.
	answerLifetime = 10 * time.Second
	// longestTTL keeps a mistyped TTL from hiding a broken name for weeks.
	longestTTL = time.Hour
)

// ResolveFunc turns a target into addresses.
type ResolveFunc func(context.Context, discover.Target) discover.Result

// Lookups resolves targets side by side. A look-up outlives the round that
// began it, so a slow target holds nothing up and is still heard.
type Lookups struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	news    chan struct{} // holds a token when a look-up has ended

	mu       sync.Mutex
	byTarget map[discover.Target]*lookup
}

type lookup struct {
	began, ended time.Time
	keepUntil    time.Time // by its TTL
	underWay     bool
	unread       bool // no round has seen the latest result
	stale        bool // this round reuses a result that is too old to join
	latest       discover.Result
	lastGood     discover.Result
}

// Answer is one target's part in a round.
type Answer struct {
	discover.Result
	Target    discover.Target
	Resolving bool // its look-up has not ended
	stale     bool // Endpoints are from an earlier look-up
}

// NewLookups makes look-ups that end with ctx. The caller must Close them.
func NewLookups(ctx context.Context) *Lookups {
	ctx, cancel := context.WithCancel(ctx)
	return &Lookups{ctx: ctx, cancel: cancel, news: make(chan struct{}, 1)}
}

// Close ends every look-up, and waits for it.
func (l *Lookups) Close() {
	l.cancel()
	l.running.Wait()
}

// Begin starts a round's look-ups. wasJoined is the last round's verdict.
func (l *Lookups) Begin(resolve ResolveFunc, targets []discover.Target, wasJoined bool) *List {
	l.mu.Lock()
	defer l.mu.Unlock()
	pace := providerPaceUnjoined
	if wasJoined {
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
		case state.unread && (!old || !wasJoined):
		case wasJoined && time.Now().Before(state.keepUntil):
		case target.Kind() == discover.KindProvider && time.Since(state.began) < pace:
			state.stale = old
		default:
			state.began, state.underWay = time.Now(), true
			l.running.Go(func() { l.finish(state, resolveSafely(l.ctx, resolve, target)) })
		}
	}
	return &List{lookups: l, targets: targets, outdated: true}
}

func resolveSafely(ctx context.Context, resolve ResolveFunc, target discover.Target) (result discover.Result) {
	if bug := cluster.Catch(func() { result = resolve(ctx, target) }); bug != nil {
		result.Err = bug
	}
	return result
}

func (l *Lookups) finish(state *lookup, result discover.Result) {
	if cluster.Expired(l.ctx) {
		return // cut short, which says nothing about the target
	}
	l.mu.Lock()
	state.latest, state.ended, state.underWay, state.unread = result, time.Now(), false, true
	state.keepUntil = state.ended.Add(min(result.TTL, longestTTL))
	if result.Err == nil {
		state.lastGood = result
	}
	l.mu.Unlock()
	select {
	case l.news <- struct{}{}:
	default:
	}
}

// Ended receives when a look-up has ended that no round has seen.
func (l *Lookups) Ended() <-chan struct{} { return l.news }

// IgnoreTTLs makes the next round ask DNS again, as one that was not joined always does.
func (l *Lookups) IgnoreTTLs() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, state := range l.byTarget {
		state.keepUntil = time.Time{}
	}
}

// DiscardUnread makes the next round ask again.
func (l *Lookups) DiscardUnread() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, state := range l.byTarget {
		state.unread = false
	}
}

// answers gives what is known of each target. One that failed, or is overdue,
// is stood in for by its last good addresses, marked stale.
func (l *Lookups) answers(targets []discover.Target, overdue bool) []Answer {
	l.mu.Lock()
	defer l.mu.Unlock()
	answers := make([]Answer, len(targets))
	for i, target := range targets {
		state := l.byTarget[target]
		a := Answer{Result: state.latest, Target: target, Resolving: state.underWay, stale: state.stale}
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
