package join

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/discover"
)

// targetList is a round's targets, and what they have resolved to so far.
type targetList struct {
	list     []discover.Target
	answers  []answer
	port     uint16 // for targets without one
	outdated bool   // a look-up has ended since answers was filled
	overdue  bool   // answers was filled after the patience for look-ups ran out
}

func (r *round) beginLookups(targets []discover.Target) {
	r.targets = targetList{list: targets, outdated: true}
	r.lookups.begin(r.config.Resolver, targets, r.joined)
}

func (r *round) beginAgentsOwnTargets() *Error {
	if r.self == nil {
		return r.denial
	}
	setting := "retry_join"
	if r.Pool == WAN {
		setting = "retry_join_wan"
	}
	targets, err := discover.ParseUntrusted(r.self.gossip(r.Pool).RetryJoin...)
	switch {
	case errors.Is(err, discover.ErrHidden):
		return failure(ReasonUsage, "no targets were given, and the agent hides part of its own %s", setting).
			withHint("pass --config-dir, so that the list is read from Consul's configuration files")
	case err != nil:
		return failure(ReasonUsage, "no targets were given, and the agent's own %s can't be used: %v", setting, err).
			withHint("name the targets, or pass --config-dir")
	case len(targets) == 0:
		return failure(ReasonUsage, "no targets were given, and the agent has no %s of its own", setting).
			withHint("name the servers to join, as in: consul-join ensure consul.example.com")
	}
	r.beginLookups(targets)
	return nil
}

// updateAddresses takes in the look-ups that have ended.
func (r *round) updateAddresses() *Error {
	t := &r.targets
	overdue := r.waited >= lookupPatience || r.outOfTime
	port := r.defaultPort()
	if !t.outdated && len(r.lookups.news) == 0 && t.overdue == overdue && t.port == port {
		return nil
	}
	select {
	case <-r.lookups.news:
	default:
	}
	t.outdated, t.overdue, t.port = false, overdue, port
	t.answers = r.lookups.answers(t.list, overdue)
	r.otherPorts = r.otherPoolsPorts()

	r.addresses, r.resolving, r.incomplete = nil, 0, 0
	index := map[netip.AddrPort]int{}
	for _, a := range t.answers {
		switch {
		case a.resolving:
			r.resolving++
		case len(a.Endpoints) == 0 || a.Partial:
			r.incomplete++
		}
		// A watcher outlives a bad file, on the target's last good addresses.
		if err := badTarget(a); err != nil && (r.purpose != watching || len(t.list) == 1 && len(a.Endpoints) == 0) {
			return err
		}
		for _, endpoint := range a.Endpoints {
			next := address{AddrPort: t.addrPort(endpoint), portGiven: endpoint.Port != 0, stale: a.stale}
			if i, seen := index[next.AddrPort]; seen {
				same := &r.addresses[i]
				same.portGiven, same.stale = same.portGiven && next.portGiven, same.stale && next.stale
				continue
			}
			index[next.AddrPort] = len(r.addresses)
			r.addresses = append(r.addresses, next)
		}
		if len(r.addresses) > discover.MaxAddresses {
			return failure(ReasonUsage, "the targets give more than the limit of %d addresses", discover.MaxAddresses).
				withHint("name only the servers")
		}
	}
	r.random.Shuffle(len(r.addresses), func(i, j int) { r.addresses[i], r.addresses[j] = r.addresses[j], r.addresses[i] })
	return nil
}

func (t *targetList) addrPort(endpoint discover.Endpoint) netip.AddrPort {
	return netip.AddrPortFrom(endpoint.IP, cmp.Or(endpoint.Port, t.port))
}

// badTarget picks out the failures of a look-up that no retry would mend.
func badTarget(a answer) *Error {
	if a.Err == nil || a.resolving {
		return nil
	}
	if bug, ok := errors.AsType[*Error](a.Err); ok && bug.Reason == ReasonBug {
		return bug
	}
	if malformed, ok := errors.AsType[*discover.ParseError](a.Err); ok {
		return failure(ReasonUsage, "%s: %s", a.target, strings.TrimSuffix(a.Err.Error(), "; "+malformed.Hint)).withHint(malformed.Hint)
	}
	switch {
	case errors.Is(a.Err, discover.ErrLimit):
		return failure(ReasonUsage, "%s: %v", a.target, a.Err).withHint("name only the servers")
	case errors.Is(a.Err, discover.ErrNoCloudHelper):
		return failure(ReasonUsage, "%s: %v", a.target, a.Err).withHint("install consul-join-cloud beside consul-join, or on PATH")
	}
	return nil
}

// ownPort gives the agent's gossip port for a pool, or zero if it is not known.
func (r *round) ownPort(pool Pool) uint16 {
	configured := r.config.Configured.LANPort
	if pool == WAN {
		configured = r.config.Configured.WANPort
	}
	if r.self == nil {
		return configured
	}
	own := r.self.gossip(pool)
	return cmp.Or(own.Bind.Port(), own.Advertise.Port(), configured)
}

func (r *round) defaultPort() uint16 {
	return cmp.Or(r.config.Port, r.ownPort(r.Pool), r.Pool.defaultPort())
}

func (r *round) otherPoolsPorts() []uint16 {
	ports := []uint16{r.ownPort(r.Pool.other()), r.Pool.other().defaultPort()}
	return slices.DeleteFunc(ports, func(port uint16) bool { return port == r.ownPort(r.Pool) })
}
