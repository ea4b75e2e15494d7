package restart

import (
	"context"
	"slices"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/preflight"
	"github.com/consul-join/consul-join/join/report"
)

// checkNextStart reads the agent's files as they are now, meets the agent that runs, and vets its next start.
func (r *restart) checkNextStart(ctx context.Context) *report.Error {
	r.begin(report.StepCheck, "checking the agent's next start")
	r.result.Findings = []report.Finding{}
	var err error
	r.Profile, err = r.Profile.Again(ctx)
	if err == nil {
		r.next, err = r.Profile.NextStart(ctx)
	}
	if err != nil {
		return report.Fail(report.CodeStartRefused, "the agent's configuration can't be read: %v", err)
	}
	if err := r.checkFiles(ctx); err != nil {
		return err
	}

	if err := r.connect(ctx, r.Profile); err != nil {
		return report.AsFailure(err, report.CodeUsage)
	}
	if err := r.meetAgent(ctx); err != nil {
		return err
	}
	r.result.Agent = cluster.NewAgentReport(r.agent.self, report.LAN, cluster.Raft{})
	r.show("checking the agent's next start")
	clearance := preflight.Run(ctx, preflight.Config{Profile: *r.next, Running: r.agent.self}, observe.Host{})
	r.result.Findings = clearance.Findings
	if cluster.Expired(ctx) {
		return r.outOfTime("raise the context's timeout")
	}
	return r.refusal()
}

// checkFiles needs no answer from the agent.
func (r *restart) checkFiles(ctx context.Context) *report.Error {
	faults, validated := r.next.FaultsInFiles(ctx)
	for _, fault := range faults {
		fault.Code, fault.Severity, fault.Subject = checks.CodeCannotStart, report.SeverityError, r.next.Name
		r.result.Findings = append(r.result.Findings, fault)
	}
	switch {
	case len(faults) > 0 || cluster.Expired(ctx):
	case len(r.next.Paths) == 0:
		r.warn("no configuration file of the agent's was found, so none was checked")
	case !validated:
		r.warn("consul validate could not be run, so a wrong setting in the agent's files would not be noticed")
	}
	for _, lost := range r.Profile.Lost() {
		r.warn("%s", lost)
	}
	return r.refusal()
}

// checkStillHolds reports whether the same process still runs, and the files of its next start are as they were.
func (r *restart) checkStillHolds() bool {
	return r.Profile.Source != agent.Process || r.Profile.Runs() && !r.next.Edited()
}

// refusal is nil unless a finding is an error.
func (r *restart) refusal() *report.Error {
	i := slices.IndexFunc(r.result.Findings, func(f report.Finding) bool { return f.Severity == report.SeverityError })
	if i < 0 {
		return nil
	}
	finding := r.result.Findings[i]
	return report.Fail(report.CodeStartRefused, "%s", finding.Message).WithHint(finding.Fix)
}
