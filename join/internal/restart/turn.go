package restart

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/report"
)

const (
	lockKey     = "consul-join/restart"
	sessionName = "consul-join restart"
	// sessionTTL is the shortest that Consul allows. It ends a session that is not renewed within twice this.
	sessionTTL    = 10 * time.Second
	renewInterval = 2 * time.Second
	lockCallLimit = 5 * time.Second
	// followersHeadStart is how long the leader waits for others that were started at the same time to ask for a turn.
	followersHeadStart = 2 * time.Second

	hintLockPolicy = `pass a token with this policy through the TokenFile option, ` +
		`or add the policy to acl.tokens.agent: ` +
		`key "` + lockKey + `" { policy = "write" } session_prefix "" { policy = "write" } operator = "write"`
	hintLockHeld = "see what the restart on that server is waiting for; " +
		"one that was killed frees the lock within 30 seconds"
	hintLockFailed = "the lock needs a leader; consul-join doctor says why there is none"
)

// turn is a session that holds the lock, or waits for it. The session is renewed until it is released.
type turn struct {
	api             *consulapi.Client // with the token that may take the lock
	token           string
	session, holder string
	opened          time.Time
	stopRenewing    func()
}

// takeTurn waits until this server holds the lock.
func (r *restart) takeTurn(ctx context.Context) *report.Error {
	r.begin(report.StepLock, "waiting for the lock "+lockKey)
	hint := hintLockFailed
	var denials observe.Denials
	for {
		whyNot, acquired, err := r.tryLock(ctx)
		// A good token is denied too while there is no leader, and for a moment after an election.
		isDenied := consulapi.IsDenial(err) && observe.ReachLeader(ctx, r.agent.api) == nil
		if !isDenied {
			denials = observe.Denials{}
		}
		outOfPatience := isDenied && denials.Add() < 0
		pause := 2 * pollPause
		switch {
		case acquired:
			return nil
		case cluster.Expired(ctx):
		case outOfPatience:
			return report.Fail(report.CodeAccessDenied, "no token may take the lock %s: %v", lockKey, err).
				WithHint(hintLockPolicy)
		case isDenied:
			r.show("waiting for the lock " + lockKey + ", which no token may take yet")
			hint, pause = hintLockPolicy, time.Second // the agent logs each denial
		case err != nil:
			r.show("waiting for the lock " + lockKey + ", which can't be read or taken: " + observe.StatusError(err))
			hint = hintLockFailed
		case whyNot != "":
			r.show("waiting for its turn: " + whyNot)
			hint = hintLockHeld
		}
		if !cluster.Sleep(ctx, pause) {
			return r.outOfTime(hint)
		}
	}
}

// tryLock makes one attempt. whyNot says whose turn it is instead, if that is known.
func (r *restart) tryLock(outer context.Context) (whyNot string, acquired bool, err error) {
	ctx, cancel := context.WithTimeout(outer, lockCallLimit)
	defer cancel()
	if r.turn == nil {
		r.turn, err = openTurn(ctx, r.agent)
		if err != nil {
			return "", false, err
		}
		r.turn.keepRenewing(outer)
	}
	t := r.turn
	// A read comes first, since each attempt is a write to the Raft log.
	holder, locked, err := t.api.LockHolder(ctx, lockKey)
	if locked {
		whyNot = holder + " holds the lock " + lockKey
	}
	switch {
	case err != nil || locked && holder != t.holder:
		return whyNot, false, err
	case !locked && r.leaderShouldWait(ctx):
		return "this server is the leader, so it lets the others go first", false, nil
	}
	acquired, err = t.api.AcquireLock(ctx, lockKey, t.session, t.holder)
	if err != nil && t.hasEnded(ctx) {
		t.stopRenewing()
		r.turn = nil // the next attempt makes a new session
	}
	return whyNot, acquired, err
}

// leaderShouldWait has the leader go last. Leadership then moves once, and to a server that has been
// restarted. That matters because a transfer can fail, and cost an election, where writes never pause.
func (r *restart) leaderShouldWait(ctx context.Context) bool {
	raft, _ := observe.ReadRaft(ctx, r.agent.reader)
	if !judge.Leads(&r.agent.self.Member, raft) {
		return false
	}
	waiting, _ := r.turn.api.NodesWithSession(ctx, sessionName)
	anotherWaits := slices.ContainsFunc(waiting, func(node string) bool { return node != r.turn.holder })
	return anotherWaits || time.Since(r.turn.opened) < followersHeadStart
}

// openTurn makes a session with the first token that may take the lock.
func openTurn(ctx context.Context, local *localAgent) (*turn, error) {
	t := &turn{holder: local.self.Name, opened: time.Now()}
	var err error
	t.api, err = local.api.TryTokens(local.tokensForServers(ctx), func(api *consulapi.Client) (err error) {
		t.session, err = api.CreateSession(ctx, sessionName, sessionTTL)
		if err != nil {
			return err
		}
		// This changes nothing, and shows now whether the token may write the key.
		err = api.ReleaseLock(ctx, lockKey, t.session)
		if err != nil {
			endSession(ctx, api, t.session)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	t.token = t.api.Tokens(ctx).Given
	return t, nil
}

// keepRenewing outlasts ctx, so that the turn is held until a program that was told to stop has done so.
func (t *turn) keepRenewing(ctx context.Context) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for cluster.Sleep(ctx, renewInterval) {
			call, cancel := context.WithTimeout(ctx, lockCallLimit)
			_, _ = t.api.RenewSession(call, t.session) // it fails while the agent is down; isHeld has the last word
			cancel()
		}
	})
	t.stopRenewing = func() {
		cancel()
		renewing.Wait()
	}
}

// hasEnded takes only Consul's word for it. A session that is dropped on a guess stays, and may hold the lock.
func (t *turn) hasEnded(ctx context.Context) bool {
	hasEnded, _ := t.api.RenewSession(ctx, t.session)
	return hasEnded
}

// isHeld has the leader confirm that the lock is still this session's.
func (t *turn) isHeld(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, lockCallLimit)
	defer cancel()
	held, _ := t.api.AcquireLock(ctx, lockKey, t.session, t.holder)
	return held
}

// releaseTurn goes through the agent that runs now, whose API may be at another address than the old one's.
func (r *restart) releaseTurn(ctx context.Context) {
	r.turn.stopRenewing()
	endSession(ctx, r.agent.api.WithToken(r.turn.token), r.turn.session)
}

// endSession tries more than once, since a restart often ends just after an
// election, when the leader may turn down a write or a good token. If it gives up, the TTL ends the session.
func endSession(ctx context.Context, api *consulapi.Client, session string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lockCallLimit)
	defer cancel()
	for {
		err := api.DestroySession(ctx, session)
		if err == nil || consulapi.IsDown(err) || !cluster.Sleep(ctx, 2*pollPause) {
			return
		}
	}
}
