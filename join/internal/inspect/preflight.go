package inspect

import (
	"context"
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/probe"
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

	// Targets are the agent's retry_join, and any that it is to be given.
	Targets []discover.Target
	// Starting says that the caller starts the agent next, so that a member whose
	// address is now another cluster's may be taken out of its snapshot.
	Starting bool
	// RejoinAfterLeave is rejoin_after_leave: the snapshot's members are dialled even after a leave.
	RejoinAfterLeave bool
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

// Clearance is the result of [Preflight].
type Clearance struct {
	// Clear is set when no finding is an error, so that the agent may start.
	Clear          bool    `json:"clear"`
	Message        string  `json:"message"`
	ElapsedSeconds float64 `json:"elapsed_seconds"`
	// Dials counts the addresses that the agent will dial at its start, and Vetted those whose pools were read.
	Dials  int `json:"dials"`
	Vetted int `json:"vetted"`
	// Addresses are fit for the agent's retry_join: those that lead to its
	// servers or, while none does, all that showed no fault. They are sorted,
	// and there are none unless it is clear.
	Addresses []netip.AddrPort `json:"addresses"`
	// RPCAddresses are the same hosts at their RPC ports, as auto_config takes them.
	RPCAddresses []netip.AddrPort  `json:"rpc_addresses"`
	Findings     []cluster.Finding `json:"findings"` // gravest first
	Checks       []cluster.Check   `json:"checks"`
}

// ExitCode returns the code that consul-join preflight exits with: 0 or 78.
func (c Clearance) ExitCode() int {
	if c.Clear {
		return 0
	}
	return cluster.ReasonWouldMerge.ExitCode()
}

// Preflight looks at the LAN pools that an agent will join by itself, before it
// starts. Only harm that was seen is an error. What is down, unreadable or cut
// short by ctx is a warning at most, and so is a bug. It changes nothing.
func Preflight(ctx context.Context, config PreflightConfig) Clearance {
	began := time.Now()
	if deadline, has := ctx.Deadline(); has {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-min(wrapUp, time.Until(deadline)/10)))
		defer cancel()
	}
	if config.Resolver == nil {
		config.Resolver = &discover.Resolver{}
	}

	p := &preflight{config: config, prober: probe.Prober{Network: probe.Host{}}}
	var verdict diagnose.StartVerdict
	if bug := cluster.Catch(func() { p.gather(ctx); verdict = p.facts.Judge() }); bug != nil {
		verdict.Findings, config.WarnOnly = []cluster.Finding{diagnose.Failure(bug, "consul-join")}, true
	}
	if config.WarnOnly {
		for i := range verdict.Findings {
			verdict.Findings[i].Severity = cluster.SeverityWarning
		}
	}

	c := Clearance{
		Clear: !verdict.Broken(), Addresses: []netip.AddrPort{}, RPCAddresses: []netip.AddrPort{},
		Findings: orEmpty(verdict.GravestFirst()), Checks: orEmpty(verdict.Checks),
	}
	for _, look := range p.facts.Looks {
		if c.Dials++; look.Outcome == cluster.LookRead {
			c.Vetted++
		}
	}
	if c.Clear {
		c.Addresses, c.RPCAddresses = append(c.Addresses, verdict.Addresses...), append(c.RPCAddresses, verdict.RPCAddresses...)
	}
	c.Message, c.ElapsedSeconds = Diagnosis{Findings: c.Findings, Checks: c.Checks}.tally(), cluster.SecondsSince(began)
	return c
}
