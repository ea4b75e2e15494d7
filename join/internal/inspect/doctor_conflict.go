package inspect

import (
	"cmp"
	"context"
	"net/netip"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

// obstacles says why each pool that was read is the wrong one for the agent, where it is. Files may
// leave out the agent's name or address, and gossip lists a dead agent as alive for a while. So
// without the agent's own word, a member with its name or node ID must be shown to be another agent.
func (e *examination) obstacles(ctx context.Context, looks []cluster.Look) map[netip.AddrPort]*report.Error {
	self, pool := &e.facts.Self, e.config.Pool
	obstacles, isAnother := map[netip.AddrPort]*report.Error{}, map[cluster.Member]bool{}
	for _, look := range looks {
		if look.Outcome != cluster.LookRead {
			continue
		}
		sight := judge.See(look, self, pool)
		_, rival := sight.Obstacle(self, pool)
		if rival != nil && e.facts.API != nil {
			if _, visited := isAnother[*rival]; !visited {
				isAnother[*rival] = e.isAnotherAgent(ctx, *rival)
			}
			if !isAnother[*rival] {
				continue
			}
		}
		obstacles[look.Addr] = diagnose.Admission(self, pool, look)
	}
	return obstacles
}

func (e *examination) isAnotherAgent(ctx context.Context, rival cluster.Member) bool {
	own := e.facts.Self.In(e.config.Pool)
	bindsEverywhere := !own.Bind.Addr().IsValid() || own.Bind.Addr().IsUnspecified()
	atOwnPort := bindsEverywhere && e.prober.HostHas(rival.Addr.Addr()) && rival.Addr.Port() == own.Bind.Port()
	if atOwnPort || rival.Addr == own.Advertise || rival.Addr == own.Bind {
		return false
	}
	ownPort := netip.AddrPortFrom(cmp.Or(e.prober.From, netip.AddrFrom4([4]byte{127, 0, 0, 1})), own.Bind.Port())
	looks := cluster.Each(ctx, []netip.AddrPort{rival.Addr, ownPort}, e.prober.Look)
	there, here := looks[0], looks[1]
	// An agent that runs lists itself at the address that it advertises, which its files may not show.
	runsAsAnother := here.Outcome == cluster.LookRead && !answersAs(here, rival)
	isStopped := here.Outcome != cluster.LookRead && e.facts.Stopped.Closed
	return answersAs(there, rival) && (runsAsAnother || isStopped)
}

// answersAs reports whether a list has that member, and no other, alive at its address.
func answersAs(look cluster.Look, member cluster.Member) bool {
	there := cluster.MembersWhere(look.Members, func(m *cluster.Member) bool { return m.Alive() && m.Addr == member.Addr })
	return len(there) == 1 && there[0].Name == member.Name && there[0].ID == member.ID
}
