package inspect

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/report"
)

// PreflightConfig describes an agent that has yet to start, and where it will join.
type PreflightConfig struct {
	// Node is nil where none of the agent's settings were read.
	Node       *cluster.NodeSettings
	Configured cluster.Configured
	// Complete says that the settings include the agent's command line, so
	// that Consul's defaults hold for what they leave out.
	Complete bool
	// NoKeyringFile is disable_keyring_file, and SendsUnencrypted is encrypt_verify_outgoing = false.
	NoKeyringFile, SendsUnencrypted bool

	// Targets are the agent's retry_join, or stand for it.
	Targets []discover.Target
	// Offered are targets that Consul does not dial by itself: the caller joins
	// them, or gives the agent the Clearance's Addresses.
	Offered []discover.Target
	Follow  cluster.Follow
	// Starting says that the caller starts the agent next, so that a member whose
	// address is now another cluster's may be taken out of its snapshot.
	Starting bool
	// RejoinAfterLeave is rejoin_after_leave: the snapshot's members are dialled even after a leave.
	RejoinAfterLeave bool
	// ElectsItself is bootstrap, or bootstrap_expect = 1.
	ElectsItself bool
	// Written has the addresses in a file that an earlier preflight wrote for the agent.
	Written []netip.AddrPort
	// Rewrites says that the caller replaces that file, if the Clearance has Addresses.
	Rewrites bool
	// Port is for targets without one. Zero means the agent's own gossip port.
	Port uint16
	// GossipKeyFile is used where the agent's own key is not known.
	GossipKeyFile string
	// AllowMerge makes a meeting of two clusters a warning.
	AllowMerge bool
	// WarnOnly makes every finding a warning, for a caller that doubts these settings.
	WarnOnly bool

	Resolver probe.Resolver // nil means a zero discover.Resolver
}

// Preflight vets a start, as join.Preflight describes.
func Preflight(ctx context.Context, config PreflightConfig, network probe.Network) report.Clearance {
	began := time.Now()
	gathering, cancel := withWrapUp(ctx)
	defer cancel()
	if config.Resolver == nil {
		config.Resolver = &discover.Resolver{}
	}

	p := &preflight{config: config, prober: probe.Prober{Network: network}}
	var verdict diagnose.StartVerdict
	bug := cluster.Catch(func() {
		var own diagnose.Result
		cluster.Together(
			func() {
				p.gather(gathering)
				verdict = p.judge(ctx)
			},
			func() {
				own = startWarnings(gathering, config.Node, len(config.Targets)+len(config.Offered)+len(config.Written) > 0)
			},
		)
		verdict.Add(own)
	})
	if bug != nil {
		verdict.Findings, config.WarnOnly = aborted(bug).Findings, true
	}
	if config.WarnOnly {
		for i := range verdict.Findings {
			verdict.Findings[i].Severity = report.SeverityWarning
		}
	}

	c := report.Clearance{
		Clear: !verdict.Broken(), Dials: verdict.Dials, Vetted: verdict.Vetted,
		Addresses: []netip.AddrPort{}, RPCAddresses: []netip.AddrPort{},
		Findings: orEmpty(verdict.GravestFirst()), Checks: orEmpty(verdict.Checks),
	}
	if c.Clear {
		c.Addresses, c.RPCAddresses = orEmpty(verdict.Addresses), orEmpty(verdict.RPCAddresses)
	}
	c.Message = fmt.Sprintf("vetted %d of %s; %s", c.Vetted, cluster.Count(c.Dials, "address", "addresses"),
		report.Tally(c.Findings, c.Checks))
	c.ElapsedSeconds = cluster.SecondsSince(began)
	return c
}

// judge gives the verdict, and takes out of the snapshot what it says must go.
func (p *preflight) judge(ctx context.Context) diagnose.StartVerdict {
	s := &p.facts
	// The written file counts unless it is about to be replaced.
	if without := *s; p.config.Rewrites {
		without.Ways = cluster.Where(s.Ways, func(w diagnose.Way) bool { return w.Source != diagnose.Written })
		if v := without.Judge(); len(v.Addresses) > 0 || v.Broken() {
			s = &without
		}
	}
	v := s.Judge()
	if len(v.Forget) == 0 {
		return v
	}
	refused := v.Broken() && !p.config.WarnOnly
	if refused || p.prober.Network.ForgetMembers(ctx, p.config.Configured.DataDir, s.Self.Datacenter, v.Forget) != nil {
		s.Starting = false // the snapshot is as it was
		return s.Judge()
	}
	return v
}
