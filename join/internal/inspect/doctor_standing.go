package inspect

import (
	"cmp"
	"context"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
)

const (
	witnessesAsked = 2
	// doubtPatience is for some member to probe the agent, and tell the others that it failed.
	doubtPatience = 3 * time.Second
)

// readStanding looks at the agent from another member's side.
func (e *examination) readStanding(ctx context.Context) {
	s, company := &e.facts.Standing, e.company(e.own.Members)
	switch {
	case e.facts.API != nil:
		s.WhyNot = "the agent did not say who it is"
		return
	case len(company) == 0 && !e.own.Partial:
		s.WhyNot = e.whyNoCompany()
		if own := e.facts.Self.In(e.config.Pool); own.Bind.Addr().IsLoopback() && !own.Advertise.Addr().IsLoopback() {
			e.tryOwnPort(ctx)
		}
		return
	}
	s.WhyNot = cmp.Or(e.prober.Keyless, "no other member's list could be read")
	cluster.Together(func() { e.askWitness(ctx, cluster.First(witnessesAsked, company)) }, func() { e.tryOwnPort(ctx) })
}

func (e *examination) tryOwnPort(ctx context.Context) {
	if !e.elsewhere {
		_, e.facts.Standing.OwnPortCause, _ = e.prober.Connect(ctx, e.facts.Self.In(e.config.Pool).Advertise)
	}
}

func (e *examination) askWitness(ctx context.Context, witnesses []cluster.Member) {
	s, self := &e.facts.Standing, &e.facts.Self
	own := self.In(e.config.Pool).Advertise
	isOwn := func(entry *cluster.Member) bool { return entry != nil && entry.Addr == own }
	read := func() bool {
		looks := cluster.Each(ctx, witnesses, func(ctx context.Context, m cluster.Member) cluster.Look {
			return e.prober.Look(ctx, m.Addr)
		})
		for i, look := range looks {
			if look.Outcome != cluster.LookRead || e.config.Pool == cluster.LAN && self.InOtherSubpool(look.Members) {
				continue
			}
			s.Witness, s.Entry = &witnesses[i], judge.See(look, self, e.config.Pool).OwnEntry
			if isOwn(s.Entry) && s.Entry.Alive() {
				break
			}
		}
		if s.Witness != nil {
			witnesses = []cluster.Member{*s.Witness}
		}
		return s.Witness == nil || s.Entry != nil
	}
	if read(); s.Witness == nil || e.prober.Pinger == nil {
		return
	}

	// The answer to a ping would bring the agent into a pool that lacks it.
	if known := isOwn(s.Entry) && s.Entry.Status != cluster.StatusLeft || s.Entry == nil && e.catalogHasIt(ctx); !known {
		s.WhyNot = s.Witness.Name + " does not have this agent at its address"
		return
	}
	var direct cluster.Echo
	cluster.Together(
		func() { direct = e.prober.Pinger.Ping(ctx, s.Witness) },
		func() {
			s.Inbound = e.prober.Pinger.PingThrough(ctx, s.Witness, &cluster.Member{Name: self.NameIn(e.config.Pool), Addr: own})
		})
	if s.WhyNot = ""; direct != cluster.EchoHeard && s.Inbound != cluster.EchoHeard {
		s.Inbound, s.WhyNot = cluster.EchoUntried, "UDP does not reach "+s.Witness.Name+", so it can't be asked to ping this agent"
	}
	if s.Inbound == cluster.EchoLost {
		// With only UDP blocked, a probe succeeds over TCP, and the agent is never doubted.
		doubted := func() bool { return s.Entry == nil || !s.Entry.Alive() || s.Entry.Suspect }
		settle(ctx, doubtPatience, func() bool { return doubted() || read() && doubted() })
		s.Doubted = doubted()
	}
}

// catalogHasIt shows that the members still know the agent, long after their lists have dropped it as failed.
func (e *examination) catalogHasIt(ctx context.Context) bool {
	if e.config.Pool == cluster.WAN {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, ownPortLimit)
	defer cancel()
	node, err := e.reader().CatalogNode(ctx, e.facts.Self.Name)
	return err == nil && node.Found && node.ID == e.facts.Self.ID && node.IP == e.facts.Self.Addr.Addr()
}
