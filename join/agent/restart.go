package agent

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/report"
)

// CheckOnThisHost fails if [Options.Address] is another host's. It is for a caller that is about to stop
// this host's agent, which that address says nothing about. Its error is a [*report.Error].
func (p *Profile) CheckOnThisHost(ctx context.Context) error {
	if p.found == nil || p.options.Address == nil || locate(ctx, p.options.Address).onThisHost() {
		return nil
	}
	return report.Fail(report.CodeUsage,
		"the agent at %s is not on this host, so it can't say whether this host's agent may stop", p.options.Address.Host).
		WithHint("unset CONSUL_HTTP_ADDR, or give the address of this host's agent")
}

// AddressInUse is where the agent's API was looked for: at [Options.Address], or else where it was found.
func (p *Profile) AddressInUse() string {
	switch {
	case p.found == nil || p.options.Address == nil:
		return cmp.Or(p.API.Address, usualAPI)
	case p.options.Address.Scheme == "unix":
		return unixPrefix + p.options.Address.Path // String would escape it
	}
	return p.options.Address.String()
}

// Runs reports whether the agent was found as a process, and that very process still runs.
func (p *Profile) Runs() bool { return p.found != nil && p.Source == Process && p.process.runs() }

// NextStart gives the agent as it will start next: with the flags and the environment that its unit has
// now, or without a unit those of its process. Its API is where the files say, even if it is not there yet.
func (p *Profile) NextStart(ctx context.Context) (*Profile, error) {
	if p.found == nil || p.Source != Process {
		return p, nil
	}
	s := newSearch(ctx, p.options, p.exclusion)
	s.Quick = false
	next := p.process.agent(s.Quick)
	if next.Unit != "" {
		if inUnit := s.unit(ctx, next.Unit); inUnit != nil {
			next = inUnit
		}
	}
	next, err := s.read(ctx, next)
	if err != nil {
		return nil, err
	}
	s.finish(ctx, next)
	return next, nil
}

// Successor is [Profile.Again] for an agent that has been stopped. It also finds a
// new one whose API has moved from [Options.Address] to where next, its [Profile.NextStart], has it.
func (p *Profile) Successor(ctx context.Context, next *Profile) (*Profile, error) {
	again, err := p.Again(ctx)
	if err != nil || p.Source != Process || p.options.Address == nil || again.Runs() {
		return again, err
	}
	options := p.options
	options.Address = parseURL(cmp.Or(next.API.Address, usualAPI))
	moved, err := findExcept(ctx, options, exclusion{bornAfter: p.aliveAt.Load()})
	if err == nil && moved.Runs() {
		return moved, nil
	}
	return again, nil
}

// FaultsInFiles says why the agent's files would stop its start: one that can't be read, an address that this
// host lacks, a certificate, or a setting that consul validate rejects. Unlike [Profile.Obstacles] it is right
// for an agent that still runs, and it waits for consul validate. validated is false if that could not be run.
func (p *Profile) FaultsInFiles(ctx context.Context) (faults []report.Finding, validated bool) {
	if p.found == nil {
		return nil, false
	}
	faults = p.unreadFiles()
	if p.Coverage == Complete { // or else the agent may be in a container, with addresses and paths of its own
		faults = slices.Concat(faults, p.addresses(p.ports(ctx)), p.certificates(ctx))
	}
	for _, problem := range p.Unread {
		if errors.Is(problem, fs.ErrPermission) || errors.Is(problem, context.DeadlineExceeded) {
			faults = append(faults, obstacle("run as root, or as Consul's user", "its files can't be checked: %v", problem)...)
		}
	}
	if len(faults) > 0 {
		return faults, false
	}
	return p.validate(ctx, time.Minute)
}
