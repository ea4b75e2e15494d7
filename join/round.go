package join

import (
	"context"
	"net/netip"
	"time"
)

// purpose is what a round is for.
type purpose int

const (
	checking purpose = iota
	explaining
	resolving
	joining
	watching
)

func (p purpose) mayJoin() bool { return p == joining || p == watching }

const (
	// viewLifetime is how old the agent's account may be when a join rests on it.
	viewLifetime = 250 * time.Millisecond
	// joinAfterglow is how long the news of a join may take to cross a pool.
	joinAfterglow = 5 * time.Second
)

// round gathers what the rule asks for, and carries out what it decides.
type round struct {
	*run
	observation
	purpose purpose
	targets targetList

	began     time.Time
	viewTaken time.Time
	looker    *looker // nil while no look is under way
	keySource string
	made      []Attempt
	warnings  []string
}

func newRound(r *run, purpose purpose, willRetry bool) *round {
	return &round{
		run: r, purpose: purpose, began: time.Now(),
		observation: observation{
			Policy: r.config.Policy, memory: r.memory, willRetry: willRetry,
			sights: map[netip.AddrPort]*sight{},
			joins:  map[netip.AddrPort]*Error{},
		},
	}
}

func (r *round) play(ctx context.Context) outcome {
	if r.purpose == resolving {
		return r.resolveOnly(ctx)
	}
	defer r.stopLooking()
	if err := r.open(ctx); err != nil {
		return r.failed(err)
	}
	for {
		if err := r.update(ctx); err != nil {
			return r.failed(err)
		}
		d := decide(&r.observation)
		if r.purpose == explaining {
			d = r.widen(d)
		}

		var err *Error
		switch d.step {
		case readMembers:
			err = r.readRoster(ctx)
		case observe:
			r.observe(ctx, d)
		case joinAddress:
			if !r.purpose.mayJoin() || r.outOfTime {
				return r.conclude(d)
			}
			err = r.join(ctx, d)
		case conclude:
			return r.conclude(d)
		}
		if err != nil {
			return r.failed(err)
		}
	}
}

// open starts the look-ups, and reads the agent's account while they run.
func (r *round) open(ctx context.Context) *Error {
	if len(r.config.Targets) > 0 {
		r.beginLookups(r.config.Targets)
		return r.readView(ctx)
	}
	if err := r.readView(ctx); err != nil {
		return err
	}
	return r.beginAgentsOwnTargets()
}

// update brings the clock and the look-ups into the observation.
func (r *round) update(ctx context.Context) *Error {
	r.waited = time.Since(r.began)
	r.outOfTime = expired(ctx)
	r.justJoined = time.Since(r.lastJoin) < joinAfterglow
	for _, s := range r.sights {
		if s.dialErr == nil {
			r.lastHeard = time.Now()
			break
		}
	}
	if r.purpose.mayJoin() {
		r.silence = time.Since(r.lastHeard)
	}
	return r.updateAddresses()
}

// widen puts off a verdict until every target is resolved and every address seen.
func (r *round) widen(d decision) decision {
	if d.step == readMembers || r.outOfTime || r.self == nil || d.verdict.reason == ReasonWANUnavailable {
		return d
	}
	if r.roster == nil {
		return decision{step: readMembers}
	}
	var unseen []netip.AddrPort
	for _, a := range r.addresses {
		if r.sights[a.AddrPort] == nil && !r.isSelf(a.AddrPort) {
			unseen = append(unseen, a.AddrPort)
		}
	}
	if len(unseen) == 0 && r.resolving == 0 {
		return d
	}
	return decision{step: observe, look: unseen, lookAll: true}
}

// observe sets looks going, and returns when there is something new to decide on.
func (r *round) observe(ctx context.Context, d decision) {
	wait := time.Hour
	for _, mark := range []time.Duration{lookupPatience, lookupHeadStart} {
		if r.resolving > 0 && r.waited < mark {
			wait = mark - r.waited
		}
	}
	var events chan lookEvent
	if len(d.look) > 0 {
		if r.looker == nil {
			r.looker = newLooker(ctx, r.config.Network, r.Pool, r.self, r.gossipKeys())
		}
		if turn := r.looker.advance(d.look, d.lookAll); turn > 0 {
			wait = min(wait, turn)
		}
		events = r.looker.events
	}

	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case event := <-events:
		r.looker.take(event, r.sights)
	case <-r.lookups.news:
		r.targets.outdated = true
	case <-timer.C:
	case <-ctx.Done():
	}
}

func (r *round) gossipKeys() [][]byte {
	if !r.self.gossip(r.Pool).Encrypted {
		return nil
	}
	keys, source, err := r.keys.find(r.Pool, r.self.DataDir)
	if err != nil {
		r.warnings = append(r.warnings, err.Message)
	}
	r.keySource = source
	return keys
}

func (r *round) stopLooking() {
	if r.looker != nil {
		r.looker.close()
		r.looker = nil
	}
}
