package inspect

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/report"
)

const nameATarget = "name any member of the pool, as in: consul-join survey consul.example.com"

// start finds the keys and the targets, and gives the port for those without one.
func (s *surveyor) start(ctx context.Context) (port uint16, err *report.Error) {
	c := &s.config
	switch {
	case len(c.Targets) == 0 && c.Agent == nil:
		return 0, report.Fail(report.CodeUsage, "no target and no agent was given").WithHint(nameATarget)
	case len(c.Targets) > discover.MaxTargets:
		return 0, report.Fail(report.CodeUsage,
			"%d targets are past the limit of %d", len(c.Targets), discover.MaxTargets)
	}
	keys, err := gossip.NewKeySource(ctx, c.GossipKeyFile, c.Configured.DataDir, c.Configured.Encrypt)
	if err != nil {
		return 0, err
	}

	var self *cluster.Self
	var silence *report.Error
	if c.Agent != nil {
		briefly, cancel := context.WithTimeout(ctx, probe.Limit)
		defer cancel()
		self, silence = probe.ReadSelf(briefly, c.Agent.Self)
	}
	port = c.Configured.TargetPort(c.Port, self, c.Pool)
	if len(c.Targets) == 0 {
		if c.Targets, err = s.agentsTargets(ctx, self, silence, port); err != nil {
			return 0, err
		}
	}

	var dataDir string
	s.facts.Observer.LAN.Advertise = netip.AddrPortFrom(netip.Addr{}, c.Configured.LANPort)
	if self != nil {
		dataDir, s.agent = self.DataDir, *self
		s.facts.Observer = cluster.Self{LAN: self.LAN, WAN: self.WAN}
	}
	s.prober.Keys, _, err = keys.Find(ctx, c.Pool, dataDir)
	s.facts.HasKeys = len(s.prober.Keys) > 0
	return port, err
}

// agentsTargets are the agent itself and its retry_join. An agent whose ACLs
// hide those still names the Raft peers to anyone.
func (s *surveyor) agentsTargets(
	ctx context.Context, self *cluster.Self, silence *report.Error, port uint16,
) ([]discover.Target, *report.Error) {
	var addrs []string
	var own []discover.Target
	switch {
	case self != nil:
		own, _ = targets.AgentsOwn(self, s.config.Pool) // the agent alone is enough
		if addr := self.In(s.config.Pool).Advertise; addr.IsValid() {
			addrs = []string{addr.String()}
		}
	case silence.Reason == report.CodeAccessDenied:
		briefly, cancel := context.WithTimeout(ctx, probe.Limit)
		defer cancel()
		raft, _ := s.config.Agent.Raft(briefly) // without peers, the denial stands
		for _, peer := range raft.Peers {
			addrs = append(addrs, netip.AddrPortFrom(peer.Addr(), port).String())
		}
	}
	found, _ := discover.Parse(addrs...) // they are addresses
	switch found = slices.Concat(found, own); {
	case len(found) > 0:
		return found, nil
	case silence != nil:
		return nil, silence.WithHint(nameATarget + "; or " + cmp.Or(silence.Hint, report.UsualHint(silence.Reason)))
	}
	return nil, report.Fail(report.CodeUsage, "no targets were given, and %s is not on the WAN", self.Name).
		WithHint("name a server, as in: consul-join survey --wan consul.example.com")
}
