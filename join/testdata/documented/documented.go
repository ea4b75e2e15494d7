// Package documented uses each Go name that the docs promise, as a program that
// was written for the first release does. make compat compiles it.
package documented

import (
	"context"
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
)

// is fails to compile unless each value has the type.
func is[T any](...T) {}

func discovering(ctx context.Context) {
	targets, err := discover.Parse("consul.example.com")
	resolver := &discover.Resolver{DNSServers: []netip.AddrPort{}, DNSTCP: true, Allow: []netip.Prefix{}, CloudHelper: ""}
	result := resolver.Resolve(ctx, targets[0])
	is[[]discover.Target](targets)
	is[discover.Result](result)
	is[[]discover.Endpoint](result.Endpoints, result.Dropped, []discover.Endpoint{{IP: netip.Addr{}, Port: uint16(1)}})
	is[[]string](result.CNAMEs, result.Warnings, result.Endpoints[0].Via)
	is[string](targets[0].String())
	is[bool](result.Partial)
	is[error](err, result.Err)
}

func joining(ctx context.Context, targets []discover.Target) {
	client, err := join.NewClient(join.ClientConfig{
		Address: "", TokenFile: "", Token: "", BasicAuth: "", AgentToken: "", RecoveryToken: "", CAFile: "", CAPath: "",
		CertFile: "", KeyFile: "", ServerName: "", InsecureSkipVerify: false, TryIPv6Loopback: false,
	})
	is[error](err)
	defer client.Close()
	joiner, err := join.New(join.Config{
		Policy: join.Policy{Pool: join.LAN, Require: join.RequireAll, AllowAlone: true, AllowMerge: false},
		Agent:  client, Targets: targets, Port: uint16(1), GossipKeyFile: "", Ready: true, KeepRefusals: true,
		BackoffMin: time.Second, BackoffMax: time.Second, RetryMax: 1, Interval: time.Second,
		OnRound: func(join.Report) {}, Resolver: &discover.Resolver{},
	})
	is[*join.Joiner](joiner)
	is[error](err)

	condition := join.Condition{
		Pool: join.WAN, Members: 1, Servers: 1, Voters: 1, Nodes: []string{}, Datacenters: []string{}, Leader: true,
	}
	is[join.Report](joiner.Check(ctx), joiner.Ensure(ctx), joiner.Explain(ctx),
		joiner.Watch(ctx, func() (*join.Config, error) { return nil, nil }),
		join.Wait(ctx, client, condition, func(join.Report) {}))

	diagnosis := joiner.Doctor(ctx)
	survey := join.Survey(ctx, join.SurveyConfig{
		Pool: join.LAN, Targets: targets, Agent: client, Port: 1, GossipKeyFile: "",
		Reach: true, OnProgress: func(join.SurveyProgress) {}, Resolver: &discover.Resolver{},
	})
	clearance := join.Preflight(ctx, join.PreflightConfig{
		Targets: targets, Port: 1, GossipKeyFile: "", AllowMerge: true, WarnOnly: true,
		Resolver: &discover.Resolver{},
	})
	is[bool](diagnosis.Healthy, survey.Healthy, clearance.Clear)
	is[int](diagnosis.ExitCode(), survey.ExitCode(), clearance.ExitCode())
	is[[]join.Finding](diagnosis.Findings, survey.Findings, clearance.Findings)
	is[[]netip.AddrPort](clearance.Addresses, clearance.RPCAddresses)
}

func reporting(r join.Report) {
	is[bool](r.Joined, r.Changed, r.Confirmed, r.Ready)
	is[string](r.Message, r.Hint, r.Plan, r.Agent.Name, r.Targets[0].Target, r.Warnings[0])
	is[netip.AddrPort](r.Targets[0].Addresses[0].Address, r.Joins[0].Address)
	is[join.Pool](r.Pool)
	is[int](r.Rounds, r.Reason.ExitCode())
	is[float64](r.ElapsedSeconds)
	is[[]join.Finding](r.Findings)
	is[error](r.Err())
	is[join.Reason](
		r.Reason,
		join.ReasonJoined, join.ReasonAloneAllowed, join.ReasonResolved, join.ReasonConditionMet,
		join.ReasonJoinNeeded, join.ReasonNotJoined, join.ReasonNotListed, join.ReasonNotReady,
		join.ReasonRequireUnmet, join.ReasonUnsure, join.ReasonConditionUnmet, join.ReasonInterrupted,
		join.ReasonConnectionRefused, join.ReasonNoAnswer, join.ReasonDialFailed, join.ReasonJoinFailed,
		join.ReasonStale, join.ReasonNotAllowed, join.ReasonUsage, join.ReasonUnresolved,
		join.ReasonAgentUnreachable, join.ReasonAgentLeft, join.ReasonBug, join.ReasonAccessDenied,
		join.ReasonTLSFailed, join.ReasonMembersFiltered, join.ReasonWrongPool, join.ReasonWrongDatacenter,
		join.ReasonWrongGossipKey, join.ReasonNotGossipPort, join.ReasonNameConflict, join.ReasonNodeIDConflict,
		join.ReasonWouldMerge, join.ReasonServersPaused, join.ReasonUnconfirmed, join.ReasonWANUnavailable,
	)
}
