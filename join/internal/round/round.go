package round

import (
	"context"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

// newsSpreadTime is how long the news of a join may take to cross a pool.
const newsSpreadTime = 5 * time.Second

// round gathers facts, asks the rule, and does what it decides, until there is a verdict.
type round struct {
	run    *run
	config *Config
	facts  rule.Facts
	pace   rule.Pace

	began, agentStateRead time.Time
	firstPoolRead         time.Time
	targets               *targets.List
	noTargets             *report.Error     // why there are none
	gatherer              *observe.Gatherer // nil while no look is under way
	keys                  gossip.Keys
	attempts              []report.Attempt
}

// decider is [rule.Decide], or its thorough twin.
type decider func(*rule.Facts, rule.Pace) rule.Decision

func (r *round) play(ctx context.Context, decide decider) (rule.Decision, *report.Error) {
	defer r.stopLooking()
	err := r.open(ctx)
	for err == nil {
		err = r.update(ctx)
		if err != nil {
			break
		}
		r.facts.Memory.Reconsider(&r.facts)
		d := decide(&r.facts, r.pace)
		if r.restsOnPartial(d) {
			return rule.Decision{}, cluster.HeldBack()
		}
		switch d.Step {
		case rule.ReadMembers:
			err = r.readMembers(ctx)
		case rule.ReadAgain:
			err = r.readAgain(ctx)
		case rule.LookAgain:
			r.pace.Renewed[d.Target] = true
			delete(r.facts.Seen, d.Target)
			r.facts.SnapshotDialled = false // that look may have accounted for its members
			r.forgetAnswers()
		case rule.Observe:
			r.observe(ctx, d)
		case rule.AskServers:
			err = r.askServers(ctx, d.Ask)
		case rule.DialSnapshot:
			r.dialSnapshot(ctx)
		case rule.ReadCatalog:
			r.readCatalog(ctx)
			err = r.recheckLeader(ctx)
		case rule.ConfirmAgain:
			r.forgetListing(ctx, d)
		case rule.Join:
			err = r.join(ctx, d)
		case rule.Conclude:
			r.facts.Memory.Learn(&r.facts, d, time.Now())
			if !d.Verdict.Joined() && r.noTargets != nil {
				return rule.Decision{}, r.noTargets
			}
			return d, nil
		}
	}
	return rule.Decision{}, err
}

// restsOnPartial reports whether a join or a refusal lacks the agent's whole account.
func (r *round) restsOnPartial(d rule.Decision) bool {
	if r.facts.Self == nil || !r.facts.Self.Partial {
		return false
	}
	isFailure := !d.Verdict.Joined() && report.KindOf(d.Verdict.Reason) != report.NotJoined
	return d.Step == rule.Join || d.Step == rule.Conclude && isFailure
}

// open starts the look-ups, and reads the agent's account while they run.
func (r *round) open(ctx context.Context) *report.Error {
	if len(r.config.Targets) > 0 {
		r.targets = r.run.lookUp(r.config.Targets)
		return r.readAgentState(ctx)
	}
	if err := r.readAgentState(ctx); err != nil {
		return err
	}
	var own []discover.Target
	r.noTargets = r.facts.Denial
	if r.facts.Self != nil {
		own, r.noTargets = targets.AgentsOwn(r.facts.Self, r.config.Pool)
	}
	r.targets = r.run.lookUp(own)
	if r.config.Require == policy.RequireServer && !r.pace.MayJoin {
		return nil // any server will do, so the agent may be joined all the same
	}
	return r.noTargets
}

// update brings the clock and the look-ups into the facts.
func (r *round) update(ctx context.Context) *report.Error {
	f, p := &r.facts, &r.pace
	p.Waited, p.AgentStateAge, p.Silence = time.Since(r.began), time.Since(r.agentStateRead), time.Since(r.run.lastHeard)
	p.OutOfTime = cluster.Expired(ctx)
	p.SinceJoin, p.SinceFirstPool = time.Since(r.run.joiner.lastJoin), time.Since(r.firstPoolRead)
	f.Memory.Age(time.Now())
	f.NewsSpreading, f.Unjoined = p.SinceJoin < newsSpreadTime, time.Since(r.run.lastJoined)

	port := cluster.TargetPort(&r.config.Profile, r.config.Port, f.Self, r.config.Pool)
	if !r.targets.Update(port, p.Waited >= rule.LookupPatience || p.OutOfTime) {
		return nil
	}
	f.Addresses, f.Incomplete, p.Resolving = r.targets.Addresses, r.targets.Incomplete, r.targets.Resolving
	f.OtherPorts = r.config.otherPoolsPorts(f.Self)
	r.run.joiner.random.Shuffle(len(f.Addresses), func(i, j int) { f.Addresses[i], f.Addresses[j] = f.Addresses[j], f.Addresses[i] })
	return r.targets.Check(r.run.outlivesBadTargets)
}

func (r *round) readAgentState(ctx context.Context) *report.Error {
	state, err := readAgentState(ctx, r.config)
	if err == nil {
		r.facts.AgentState, r.agentStateRead = state, time.Now()
	}
	return err
}

func (r *round) readMembers(ctx context.Context) *report.Error {
	members, err := observe.ReadMembers(ctx, r.config.Agent, r.config.Pool)
	// A denial hides every member, but leaves the Raft peers to match.
	if err != nil && (err.Reason != report.CodeAccessDenied || !r.facts.HasLeader()) {
		return err
	}
	r.facts.Members, r.agentStateRead = rule.NewMemberList(members, r.facts.Self, r.config.Pool), time.Now()
	r.readSnapshot(ctx)
	return nil
}

func (r *round) readAgain(ctx context.Context) *report.Error {
	if err := r.readAgentState(ctx); err != nil {
		return err
	}
	return r.readMembers(ctx)
}
