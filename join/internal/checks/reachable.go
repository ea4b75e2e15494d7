package checks

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// The codes of this check.
var (
	CodeAdvertiseUnreachable = report.Define(report.CodeInfo{
		Code: "advertise_unreachable", Severity: report.SeverityError,
		HiddenBy: []report.Code{report.CodeNameConflict},
		Causes: "Members can't reach the address or port that this agent advertises, so it flaps between alive and " +
			"failed. Or a target leads to servers whose advertised addresses this host can't reach. It is a warning " +
			"for a lone agent that is bound to loopback, as under `-dev`, and advertises another address.",
		Fix: "Set `advertise_addr` to an address that the others reach, and take `bind_addr` off loopback. A container " +
			"must publish its gossip port under the same number.",
	}, report.CodeNotListed, report.CodeJoinNeeded, report.CodeNotJoined)
)

const checkReachable = "reachable"

// suspicionPatience is for some member to probe the agent, and tell the others that it failed.
const suspicionPatience = 3 * time.Second

// inboundProbe is what came of trying the address that the agent advertises.
type inboundProbe struct {
	witness *cluster.Member
	ping    cluster.Echo // by the witness
	// suspected is set if the cluster takes the agent for failed, or for suspect.
	suspected bool
	// ownPortCause says why this host could not connect to that address, if so.
	ownPortCause string
	whyNot       string // there was no ping
}

// checkReachable says whether the other members reach the agent at the address that it advertises.
func (e *examination) checkReachable(ctx context.Context) Result {
	p := e.inbound()
	return e.mootIfAlone(e.reachableBy(p, e.checkListed(ctx).Has(report.CodeNotListed), e.probed().alone))
}

func (e *examination) reachableBy(p *inboundProbe, unlisted, alone bool) Result {
	own := e.gossip().Advertise
	var evidence []string
	if p.ping == cluster.EchoLost {
		evidence = append(evidence, fmt.Sprintf("a ping from %s gets no answer", p.witness.Name))
	}
	if p.suspected || unlisted {
		evidence = append(evidence, "the cluster considers this agent failed")
	}
	if p.ownPortCause != "" {
		evidence = append(evidence, fmt.Sprintf("a connection from this host fails too (%s)", p.ownPortCause))
	}

	switch {
	case p.ping == cluster.EchoHeard:
		return Passed(checkReachable, "%s reaches this agent at %s", p.witness.Name, own)
	case p.ownPortCause != "" && e.listensOnlyOnLoopback():
		f := NewFinding(CodeAdvertiseUnreachable, e.name(),
			fmt.Sprintf("no other host can reach %s at %s, which it advertises: it listens only on %s",
				e.name(), own, e.gossip().Bind.Addr()),
			"set bind_addr to an address of this host's network, or to 0.0.0.0; under -dev it is 127.0.0.1 unless set")
		if alone {
			f.Severity = report.SeverityWarning // it may be meant to serve only this host
		}
		return Failed(checkReachable, f)
	// Each sign alone has a harmless cause: blocked UDP, a restart, or a NAT that does not turn packets back.
	case len(evidence) > 1:
		setting, port := "advertise_addr", "ports.serf_lan"
		if e.Pool == cluster.WAN {
			setting, port = "advertise_addr_wan", "ports.serf_wan"
		}
		return Failed(checkReachable, NewFinding(CodeAdvertiseUnreachable, e.name(),
			fmt.Sprintf("members can't reach %s at %s, which it advertises: %s", e.name(), own, strings.Join(evidence, "; ")),
			fmt.Sprintf("set %s to an address that the other members can reach, and open %s to it. In a container, "+
				"advertise the host's address, and publish the port as %d or set %s to the published port",
				setting, bothProtocols(own.Port()), own.Port(), port)))
	case p.ping == cluster.EchoLost:
		return Failed(checkReachable, NewFinding(CodeUDPBlocked, e.name(),
			fmt.Sprintf("inbound UDP, from %s to %s at %s, is blocked: its pings get no answer. Consul falls back "+
				"on TCP, so the agent stays alive, but it learns of changes late", p.witness.Name, e.name(), own),
			fmt.Sprintf("open %d/udp towards this host; a container's port must be published for UDP as well as TCP",
				own.Port())))
	}
	return Skipped(checkReachable, "%s", cmp.Or(p.whyNot, "time ran out"))
}

func (e *examination) listensOnlyOnLoopback() bool {
	return e.gossip().Bind.Addr().IsLoopback() && !e.gossip().Advertise.Addr().IsLoopback()
}

func (e *examination) probeInbound(ctx context.Context) *inboundProbe {
	p := new(inboundProbe)
	hasOthers := len(e.membersToProbe(e.own.Members)) > 0 || e.own.Partial
	cluster.Together(func() { e.haveWitnessPing(ctx, p) }, func() {
		if e.apiFailure == nil && !e.elsewhere && (hasOthers || e.listensOnlyOnLoopback()) {
			_, p.ownPortCause, _ = e.prober.Connect(ctx, e.gossip().Advertise)
		}
	})
	return p
}

func (e *examination) haveWitnessPing(ctx context.Context, p *inboundProbe) {
	w, own := e.witnessed(), e.gossip().Advertise
	p.witness = w.witness
	if w.witness == nil || e.prober.Pinger == nil {
		p.whyNot = w.whyNot
		return
	}
	// The answer to a ping would bring the agent into a pool that lacks it.
	isListed := w.entry != nil && w.entry.Addr == own && w.entry.Status != cluster.StatusLeft
	isKnown := isListed || w.entry == nil && e.catalogHasIt(ctx)
	if !isKnown {
		p.whyNot = w.witness.Name + " does not list this agent at its address"
		return
	}
	var direct cluster.Echo
	cluster.Together(func() { direct = e.prober.Pinger.Ping(ctx, w.witness) }, func() {
		p.ping = e.prober.Pinger.PingThrough(ctx, w.witness, &cluster.Member{Name: e.self.NameIn(e.Pool), Addr: own})
	})
	if direct != cluster.EchoHeard && p.ping != cluster.EchoHeard {
		p.ping, p.whyNot = cluster.EchoUntried, "UDP does not reach "+w.witness.Name+
			", so it can't be asked to ping this agent"
	}
	if p.ping != cluster.EchoLost {
		return
	}
	// With only UDP blocked, a probe succeeds over TCP, and the agent is never suspected.
	suspects := func(w *witnessView) bool {
		return w.witness != nil && (w.entry == nil || !w.entry.Alive() || w.entry.Suspect)
	}
	p.suspected = suspects(w) || poll(ctx, suspicionPatience, 300*time.Millisecond, func() bool {
		return suspects(e.readLists(ctx, []cluster.Member{*w.witness}))
	})
}

// catalogHasIt shows that the members still know the agent, long after their lists have dropped it as failed.
func (e *examination) catalogHasIt(ctx context.Context) bool {
	if e.Pool == cluster.WAN {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, ownPortLimit)
	defer cancel()
	node, err := e.reader().CatalogNode(ctx, e.self.Name)
	return err == nil && node.Found && node.ID == e.self.ID && node.IP == e.self.Addr.Addr()
}
