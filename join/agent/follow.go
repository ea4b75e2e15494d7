package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/consul-join/consul-join/internal/uninterruptible"
	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
)

// lastSearch is what a search saw of the running agents, so that a later one can tell this agent's successor.
type lastSearch struct {
	exclusion
	process process   // where the source is Process
	beside  []process // the other agents that were seen
	aliveAt atomic.Uint64
	remote  bool // the API is on another host
}

// exclusion rules out whatever ran beside an earlier answer: that is another agent.
type exclusion struct {
	not       []process
	bornAfter uint64
}

// Replaced reports whether an agent has started that takes the place of this one.
func (p *Profile) Replaced(ctx context.Context) bool {
	if p.found == nil || p.options.NoSearch || p.remote || p.Source == Program {
		return false
	}
	before := now()
	if p.Source == Process && p.process.runs() {
		p.aliveAt.Store(before)
		return false
	}
	// Callers ask before each connection, so files on a dead mount must not hold this up.
	patient, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	replaced, _ := uninterruptible.Do(patient, fmt.Sprintf("successor %p", p.found), func() (bool, error) {
		s := newSearch(ctx, p.options, p.others())
		s.Quick = true
		successor, _, _ := s.running(ctx)
		return successor != nil, nil
	})
	return replaced
}

// Edited reports whether the configuration or the stored tokens have changed since they were read.
// It takes no context, and can block on a mount that has stopped answering.
func (p *Profile) Edited() bool {
	return p.found != nil && (p.fingerprint != consulconfig.Fingerprint(p.paths) || p.stored.changed())
}

// Again finds this agent anew, after a restart too, and never one that ran beside it.
func (p *Profile) Again(ctx context.Context) (*Profile, error) {
	switch {
	case p.found == nil:
		return p, nil
	case p.Source != Process || p.Replaced(ctx):
		return findExcept(ctx, p.options, p.others())
	}
	s := newSearch(ctx, p.options, p.exclusion)
	s.seen = slices.Clone(p.beside)
	same := newProfile(Process, p.own)
	same.PID, same.Unit, same.Binary, same.Owner = p.PID, p.Unit, p.Binary, p.Owner
	same.args, same.dir, same.process = p.args, p.dir, p.process
	same, err := s.read(ctx, same)
	if err != nil {
		return nil, err
	}
	// Only a restart moves the API.
	isOwnAddress := consulconfig.Includes(p.own, s.named)
	if same.API.Address != p.API.Address && isOwnAddress && !listens(ctx, cmp.Or(same.API.Address, usualAPI)) {
		same.API.Address, same.API.Err, same.Origins.APIAddress = p.API.Address, p.API.Err, p.Origins.APIAddress
	}
	s.finish(ctx, same)
	same.aliveAt.Store(p.aliveAt.Load())
	return same, nil
}

// others rules out the agents that can't be this one's successor.
func (p *Profile) others() exclusion {
	if p.Source != Process || p.options.Address != nil {
		return p.exclusion
	}
	others := exclusion{slices.Clone(p.not), p.aliveAt.Load()}
	for _, other := range p.beside {
		if !other.startedAs(p.process) && !slices.ContainsFunc(others.not, other.startedAs) {
			others.not = append(others.not, other)
		}
	}
	return others
}
