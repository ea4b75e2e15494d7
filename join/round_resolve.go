package join

import (
	"context"
	"slices"
	"time"
)

// resolveOnly is the round that stops at the addresses.
func (r *round) resolveOnly(ctx context.Context) outcome {
	if len(r.config.Targets) > 0 {
		r.beginLookups(r.config.Targets)
	} else if err := r.open(ctx); err != nil {
		return r.failed(err)
	}
	for {
		if err := r.update(ctx); err != nil {
			return r.failed(err)
		}
		if r.resolving == 0 || r.outOfTime {
			break
		}
		r.observe(ctx, decision{})
	}

	needsPort := slices.ContainsFunc(r.addresses, func(a address) bool { return !a.portGiven })
	if needsPort && r.self == nil && r.config.Port == 0 {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		r.self, _ = readSelf(ctx, r.config.Agent) // without an agent, the usual port serves
		if err := r.updateAddresses(); err != nil {
			return r.failed(err)
		}
	}

	d := concluded(verdict{reason: ReasonResolved})
	if len(r.addresses) == 0 {
		d.verdict.reason = ReasonUnresolved
	}
	d.findings = slices.Repeat([]finding{{state: StateUnchecked}}, len(r.addresses))
	return outcome{Report: r.report(d)}
}
