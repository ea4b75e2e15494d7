package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/report"
)

func has(findings []report.Finding, code report.Code) bool {
	return slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Code == code })
}

const (
	wouldMerge  = report.CodeWouldMerge
	cannotTell  = report.CodeUnconfirmed
	inspectTime = 5 * time.Second
)

// judgeFindings holds property 9 against doctor, survey and preflight.
func (p *process) judgeFindings(findings []report.Finding) {
	if p.command != doctor && p.command != survey && p.command != preflight {
		return
	}
	p.noteCompany()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range findings {
		p.log("%s: %s finds %s (%s): %s", p.Agent, p.command, f.Code, f.Severity, f.Message)
		if len(f.PeersJSON) > 0 {
			p.judgeRecovery(f.PeersJSON)
		}
		switch keepsDown := p.start.Starting && f.Code == wouldMerge && f.Severity == report.SeverityError; {
		case f.Code == report.CodeBug:
			p.fail(endsByDeadline, "%s on %s panicked: %s", p.command, p.Agent, f.Message)
		case p.config.Pool == report.WAN:
		case f.Code == report.CodeSplitBrain:
			p.judgeAccusation(f.Message)
		case keepsDown && !p.couldFoundARaft && !p.wouldFoundARaft():
			p.judgeAccusation(f.Message)
		}
	}
}

func (p *process) judgeAccusation(message string) {
	if p.count(accused); len(p.logsSeen) > 1 {
		return
	}
	if p.sawRemoved {
		p.count(wasRemoved)
	} else {
		p.fail(accusesOnlyTwoLogs, "%s on %s met the logs %v, and says: %s", p.command, p.Agent, p.logsSeen, message)
	}
}

// inspect runs every command that only looks, and holds property 8 if the world stood still meanwhile.
func (f *fleet) inspect(ctx context.Context, h *host, d dice) {
	version, said := f.world.Version(), map[command]report.Report{}
	var vetting *process
	for _, name := range []command{explain, doctor, survey, preflight} {
		briefly, cancel := context.WithTimeout(ctx, inspectTime)
		began := time.Now()
		vetting = f.newProcess(h, name, d)
		said[name] = vetting.run(briefly)
		cancel()
		if time.Since(began) > time.Second { // it waited for something, which another may not have
			version = 0
		}
	}
	if version != f.world.Version() || ctx.Err() != nil || vetting.named[balancer] || h.keyless ||
		h.policy.Pool == report.WAN || h.policy.AllowMerge || said[explain].Agent == nil {
		return
	}
	f.count(commandsCompared)
	if word := disagreement(h, said); word != "" {
		f.fail(commandsAgree, "on %s, %s", h.agent, word)
	}
}

// disagreement allows a command that reads more addresses to find more.
func disagreement(h *host, said map[command]report.Report) string {
	splits := func(name command) bool { return has(said[name].Findings, report.CodeSplitBrain) }
	stops := splits(preflight) || has(said[preflight].Findings, wouldMerge)
	var outside, tie, merge bool
	for _, target := range said[explain].Targets {
		for _, a := range target.Addresses {
			outside = outside || a.State != report.StateMember && a.State != report.StateSelf
			tie = tie || a.Reason == report.CodeSplitBrain
			merge = merge || a.Reason == report.CodeWouldMerge &&
				slices.ContainsFunc(h.agent.Behind(a.Address), h.isAnotherLog)
		}
	}
	switch {
	case tie && (!splits(doctor) || !splits(survey) || !stops):
		return "check finds two clusters, and doctor, survey or preflight does not"
	case merge && !splits(doctor) && !has(said[doctor].Findings, wouldMerge):
		return "check refuses a merge, and doctor says nothing of it"
	case merge && holdsOwnLog(h.agent) && !stops && !has(said[preflight].Findings, cannotTell):
		return "check refuses a merge, and preflight is clear"
	case splits(preflight) && said[preflight].Findings[0].Code == report.CodeSplitBrain &&
		said[preflight].Findings[0].Severity == report.SeverityError && !splits(survey):
		return "preflight finds two clusters, and survey does not"
	case splits(doctor) && outside && len(logsListed(h.agent)) < 2 && !splits(survey):
		return "doctor finds two clusters, and survey does not"
	case has(said[doctor].Findings, checks.CodeNotMet) && !splits(doctor) && tie:
		return "doctor finds one cluster, and check two"
	}
	return ""
}

func (h *host) isAnotherLog(there *memcluster.Agent) bool {
	return h.canPairWith(there) && len(logsInPool(there)) > 0
}

// noteLogs keeps the truth about the pool of an agent that the process has heard from.
func (p *process) noteLogs(there *memcluster.Agent) {
	logs := logsListed(there)
	removed := slices.ContainsFunc(serversInPool(there), func(s *memcluster.Agent) bool {
		return s.State(report.LAN).Removed
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.logsSeen, p.sawRemoved = union(p.logsSeen, logs), p.sawRemoved || removed
}

// wouldFoundARaft reports whether the agent has no log, and it and the new servers that it has met are enough for one.
func (p *process) wouldFoundARaft() bool {
	fresh := slices.DeleteFunc(slices.Clone(p.world.Agents()), func(a *memcluster.Agent) bool {
		return isClient(a) || holdsOwnLog(a) || a != p.Agent && !a.State(report.LAN).Running
	})
	return !holdsOwnLog(p.Agent) && slices.ContainsFunc(fresh, func(a *memcluster.Agent) bool {
		return a.Config().BootstrapExpect > 0 && a.Config().BootstrapExpect <= len(fresh)
	})
}
