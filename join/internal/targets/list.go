package targets

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// List is a round's targets, and what they have resolved to so far.
type List struct {
	Answers    []Answer
	Addresses  []cluster.Address // each once
	Resolving  int               // targets that have not answered yet
	Incomplete int               // those, and targets that gave none or only some of their addresses

	lookups  *Lookups
	targets  []discover.Target
	port     uint16 // for targets without one
	outdated bool   // a look-up has ended since the last Update
	overdue  bool   // the patience for look-ups had run out by then
}

// Await waits for a look-up to end. It gives up when ctx ends, when patience
// has passed, or with the first of the other events.
func Await[E any](ctx context.Context, l *List, patience time.Duration, other <-chan E) (event E, happened bool) {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case event = <-other:
		return event, true
	case <-l.lookups.news:
		l.outdated = true
	case <-timer.C:
	case <-ctx.Done():
	}
	return event, false
}

// Update takes in the look-ups that have ended, and reports whether there was
// anything new. Once they are overdue, last good addresses stand in for the rest.
func (l *List) Update(port uint16, overdue bool) (changed bool) {
	select {
	case <-l.lookups.news:
	default:
		if !l.outdated && l.overdue == overdue && l.port == port {
			return false
		}
	}
	*l = List{Answers: l.lookups.answers(l.targets, overdue), lookups: l.lookups, targets: l.targets, port: port, overdue: overdue}

	index := map[netip.AddrPort]int{}
	for _, a := range l.Answers {
		if a.Resolving {
			l.Resolving++
		}
		if a.Resolving || len(a.Endpoints) == 0 || a.Partial {
			l.Incomplete++
		}
		if len(l.Addresses) > discover.MaxAddresses {
			continue // Check refuses the list
		}
		for _, endpoint := range a.Endpoints {
			next := cluster.Address{AddrPort: l.AddrPort(endpoint), PortGiven: endpoint.Port != 0, Stale: a.stale}
			if i, seen := index[next.AddrPort]; seen {
				same := &l.Addresses[i]
				same.PortGiven, same.Stale = same.PortGiven && next.PortGiven, same.Stale && next.Stale
				continue
			}
			index[next.AddrPort] = len(l.Addresses)
			l.Addresses = append(l.Addresses, next)
		}
	}
	return true
}

// AddrPort gives an endpoint its port, if it has none of its own.
func (l *List) AddrPort(endpoint discover.Endpoint) netip.AddrPort {
	return netip.AddrPortFrom(endpoint.IP, cmp.Or(endpoint.Port, l.port))
}

// Check finds what no retry would mend. A lenient caller outlives a bad file
// as long as it has other targets, or that one's last good addresses. Any caller
// outlives a bad element of Consul's own list, as long as one is not bad.
func (l *List) Check(lenient bool) *report.Error {
	anyUsable := slices.ContainsFunc(l.Answers, func(a Answer) bool { return badTarget(a) == nil || lenient && len(a.Endpoints) > 0 })
	for _, a := range l.Answers {
		err := badTarget(a)
		if err == nil {
			continue
		}
		outlived := lenient && (len(l.Answers) > 1 || len(a.Endpoints) > 0)
		if a.Target.Optional() && err.Reason != report.CodeBug {
			outlived = anyUsable
		}
		if !outlived {
			return err
		}
	}
	if len(l.Addresses) > discover.MaxAddresses {
		return report.Fail(report.CodeUsage, "the targets give more than the limit of %d addresses", discover.MaxAddresses).
			WithHint("name only the servers")
	}
	return nil
}

// badTarget picks out the failures of a look-up that no retry would mend.
func badTarget(a Answer) *report.Error {
	if a.Err == nil || a.Resolving {
		return nil
	}
	if bug, ok := errors.AsType[*report.Error](a.Err); ok && bug.Reason == report.CodeBug {
		return bug
	}
	if malformed, ok := errors.AsType[*discover.ParseError](a.Err); ok {
		return report.Fail(report.CodeUsage, "%s: %s", a.Target, strings.TrimSuffix(a.Err.Error(), "; "+malformed.Hint)).
			WithHint(malformed.Hint)
	}
	switch {
	case errors.Is(a.Err, discover.ErrLimit):
		return report.Fail(report.CodeUsage, "%s: %v", a.Target, a.Err).WithHint("name only the servers")
	case errors.Is(a.Err, discover.ErrNoCloudHelper):
		return report.Fail(report.CodeUsage, "%s: %v", a.Target, a.Err).
			WithHint("install consul-join-cloud beside consul-join, or on PATH")
	}
	return nil
}
