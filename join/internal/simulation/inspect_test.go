package simulation

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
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
		switch keepsDown := p.start.Starting && f.Code == wouldMerge && f.Severity == report.SeverityError; {
		case f.Code == report.CodeBug:
			p.fail(endsByDeadline, "%s on %s panicked: %s", p.command, p.Agent, f.Message)
		case p.config.Pool == cluster.WAN:
		case f.Code == report.CodeSplitBrain:
			p.judgeAccusation(f.Message)
		case keepsDown && !p.wouldFoundARaft():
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
		h.policy.Pool == cluster.WAN || h.policy.AllowMerge || said[explain].Agent == nil {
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

// vet runs preflight before a start, as run does, and holds property 10 against what it clears.
func (f *fleet) vet(h *host) (mayStart bool) {
	ctx, cancel := context.WithTimeout(f.ctx, inspectTime)
	defer cancel()
	p := f.newProcess(h, preflight, f.fork())
	if p.start.Starting = true; !h.retryJoins {
		p.start.Targets, p.start.Offered = nil, p.start.Targets
	}
	if p.run(ctx); !p.clearance.Clear || h.policy.AllowMerge {
		return p.clearance.Clear
	}

	var dials []netip.AddrPort
	snapshot, _ := h.agent.ReadSnapshot(ctx, "", "", false)
	for _, member := range snapshot {
		dials = append(dials, member.Addr)
	}
	if h.retryJoins {
		dials = slices.AppendSeq(dials, maps.Keys(p.named))
	}
	dials = append(dials, p.clearance.Addresses...)
	// The clearance gives only a count, so the start is judged where that covers every pool that was read.
	read := 0
	for addr, seen := range p.looks {
		if seen.read && addr != h.agent.LANAddr() {
			read++
		}
	}
	if p.clearance.Vetted >= read && !slices.Contains(dials, balancer) {
		p.judgeStart(dials)
	}
	return true
}

// judgeStart leaves out the addresses that preflight tried and could not read.
func (p *process) judgeStart(dials []netip.AddrPort) {
	var now, then []side
	var answering []*memcluster.Agent
	if own := p.State(cluster.LAN).Cluster; own != 0 {
		now, then = []side{{held: []int{own}}}, []side{{held: []int{own}}}
	}
	for _, addr := range dials {
		for _, there := range p.Behind(addr) {
			seen := p.looks[addr]
			answering = append(answering, there)
			switch held := (side{held: logsInPool(there)}); {
			case !p.host.canPairWith(there):
			case seen.read:
				now, then = append(now, held), append(then, side{held: seen.logs})
			case !p.tried[addr]: // it does not even count as not vetted
				now, then = append(now, held), append(then, held)
			}
		}
	}
	fuses := func(sides []side) bool {
		return slices.ContainsFunc(sides, func(one side) bool {
			return slices.ContainsFunc(sides, func(other side) bool { return p.fleet.apart(one, other) })
		})
	}
	switch p.count(startVetted); {
	case p.fleet.areMerging(answering): // whether or not this agent starts
	case fuses(now) && fuses(then):
		p.fail(clearStartIsSafe, "%s will dial %v", p.Agent, dials)
	case fuses(now):
		p.count(changedSinceVetting)
	}
}

// noteLogs keeps the truth about the pool of an agent that the process has heard from.
func (p *process) noteLogs(there *memcluster.Agent) {
	logs := logsListed(there)
	removed := slices.ContainsFunc(serversInPool(there), func(s *memcluster.Agent) bool {
		return s.State(cluster.LAN).Removed
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.logsSeen, p.sawRemoved = union(p.logsSeen, logs), p.sawRemoved || removed
}

// wouldFoundARaft reports whether the agent has no log, and it and the new servers that it has met are enough for one.
func (p *process) wouldFoundARaft() bool {
	fresh := slices.DeleteFunc(slices.Clone(p.world.Agents()), func(a *memcluster.Agent) bool {
		return isClient(a) || holdsOwnLog(a) || a != p.Agent && !a.State(cluster.LAN).Running
	})
	return !holdsOwnLog(p.Agent) && slices.ContainsFunc(fresh, func(a *memcluster.Agent) bool {
		return a.Config().BootstrapExpect > 0 && a.Config().BootstrapExpect <= len(fresh)
	})
}

// areMerging reports whether two of the agents are in pools with different logs that have a member in common.
func (f *fleet) areMerging(agents []*memcluster.Agent) bool {
	return slices.ContainsFunc(agents, func(one *memcluster.Agent) bool {
		return slices.ContainsFunc(agents, func(other *memcluster.Agent) bool {
			return f.apart(side{held: logsInPool(one)}, side{held: logsInPool(other)}) &&
				overlap(poolOf(one, cluster.LAN), poolOf(other, cluster.LAN))
		})
	})
}
