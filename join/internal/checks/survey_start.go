package checks

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/report"
)

const nameATarget = "name any member of the pool, as in: consul-join survey consul.example.com"

// start finds the keys and the targets, and gives the port for those without one.
func (s *survey) start(ctx context.Context) (port uint16, failure *report.Error) {
	switch {
	case len(s.Targets) == 0 && s.Agent == nil:
		return 0, report.Fail(report.CodeUsage, "no target and no agent was given").WithHint(nameATarget)
	case len(s.Targets) > discover.MaxTargets:
		return 0, report.Fail(report.CodeUsage, "%d targets are past the limit of %d", len(s.Targets), discover.MaxTargets)
	}
	_, failure = gossip.ReadKeyFile(ctx, s.GossipKeyFile)
	if failure != nil {
		return 0, failure
	}

	var self *cluster.Self
	var silence *report.Error
	if s.Agent != nil {
		briefly, cancel := context.WithTimeout(ctx, observe.Limit)
		defer cancel()
		self, silence = observe.ReadSelf(briefly, s.Agent.Self)
	}
	port = cluster.TargetPort(&s.Profile, s.Port, self, s.Pool)
	if len(s.Targets) == 0 {
		s.Targets, failure = s.agentsTargets(ctx, self, silence, port)
		if failure != nil {
			return 0, failure
		}
	}

	s.observer.LAN.Advertise = netip.AddrPortFrom(netip.Addr{}, s.Profile.Ports.LAN)
	if self != nil {
		s.self, s.observer = *self, cluster.Self{LAN: self.LAN, WAN: self.WAN}
	}
	keys := s.keySearch(self).Find(ctx)
	s.prober.Keys = keys.List
	return port, keys.Problem
}

// agentsTargets are the agent itself and its retry_join. An agent whose ACLs
// hide those still names the Raft peers to anyone.
func (s *survey) agentsTargets(
	ctx context.Context, self *cluster.Self, silence *report.Error, port uint16,
) ([]discover.Target, *report.Error) {
	var addrs []string
	var own []discover.Target
	switch {
	case self != nil:
		own, _ = targets.AgentsOwn(self, s.Pool) // the agent alone is enough
		if addr := self.In(s.Pool).Advertise; addr.IsValid() {
			addrs = []string{addr.String()}
		}
	case silence.Reason == report.CodeAccessDenied:
		briefly, cancel := context.WithTimeout(ctx, observe.Limit)
		defer cancel()
		raft, _ := s.Agent.Raft(briefly) // without peers, the denial stands
		for _, peer := range raft.Peers {
			addrs = append(addrs, netip.AddrPortFrom(peer.Addr(), port).String())
		}
	}
	found, _ := discover.Parse(addrs...) // they are addresses
	found = slices.Concat(found, own)
	switch {
	case len(found) > 0:
		return found, nil
	case silence != nil:
		return nil, silence.WithHint(nameATarget + "; or " + cmp.Or(silence.Hint, report.UsualHint(silence.Reason)))
	}
	return nil, report.Fail(report.CodeUsage, "no targets were given, and %s is not on the WAN", self.Name).
		WithHint("name a server, as in: consul-join survey --wan consul.example.com")
}
