package join

import (
	"net/netip"
	"slices"
	"time"
)

// conclude ends a round with the rule's verdict.
func (r *round) conclude(d decision) outcome {
	r.memory.learn(&r.observation, d, time.Now())
	if d.step == joinAddress {
		d.verdict = verdict{reason: ReasonJoinNeeded}
	}
	if d.verdict.ground != notJoined {
		r.lastHeard = time.Now()
	}
	if r.purpose == explaining && r.self != nil && r.looker == nil {
		r.gossipKeys() // no look has asked for them, and the report names their source
	}
	report := r.report(d)
	if r.purpose == explaining {
		report.Plan = plan(d)
	}
	return outcome{Report: report, forGood: d.verdict.forGood}
}

// failed ends a round that could not reach a verdict. The root cause stands
// alone: the targets would only list its symptoms.
func (r *round) failed(err *Error) outcome {
	report := err.Report()
	report.Agent, report.Joins = r.agentReport(), r.made
	forGood := slices.Contains([]Reason{ReasonUsage, ReasonBug, ReasonAgentLeft}, err.Reason)
	if r.purpose == explaining {
		report.Plan = plan(concluded(verdict{reason: err.Reason, forGood: forGood}))
	}
	return outcome{Report: report, forGood: forGood}
}

func (r *round) report(d decision) Report {
	report := r.diagnose(d).Report()
	report.Joined = d.verdict.ground != notJoined
	report.Agent, report.Joins = r.agentReport(), r.made
	report.Warnings = r.warn(d)
	switch d.verdict.reason {
	case ReasonAccessDenied, ReasonAgentLeft, ReasonWANUnavailable:
	default:
		report.Targets = r.targetReports(d)
	}
	return report
}

func (r *round) agentReport() *AgentReport {
	report := newAgentReport(r.self, r.Pool, r.raft)
	if report != nil {
		report.GossipKey = r.keySource
	}
	return report
}

func newAgentReport(self *Self, pool Pool, raft Raft) *AgentReport {
	if self == nil {
		return nil
	}
	own := self.gossip(pool)
	if !own.Advertise.IsValid() {
		own = &self.LAN
	}
	return &AgentReport{
		Name: self.Name, Address: own.Advertise, Role: self.Role, Datacenter: self.Datacenter,
		Version: self.Version, Leader: raft.Leader, Encrypted: own.Encrypted,
	}
}

func (r *round) targetReports(d decision) []TargetReport {
	findings := make(map[netip.AddrPort]finding, len(r.addresses))
	for i, a := range r.addresses {
		findings[a.AddrPort] = d.findings[i]
	}

	reports := make([]TargetReport, len(r.targets.answers))
	for i, a := range r.targets.answers {
		report := TargetReport{
			Target:    a.target.String(),
			CNAMEs:    append([]string{}, a.CNAMEs...),
			Error:     r.lookupFailure(a),
			Addresses: make([]AddressReport, 0, len(a.Endpoints)+len(a.Dropped)),
		}
		for _, endpoint := range a.Endpoints {
			addr := r.targets.addrPort(endpoint)
			found := r.addressReport(addr, findings[addr])
			found.Via = endpoint.Via
			report.Addresses = append(report.Addresses, found)
		}
		for _, endpoint := range a.Dropped {
			report.Addresses = append(report.Addresses, AddressReport{
				Address: r.targets.addrPort(endpoint), State: StateDropped, Reason: ReasonNotAllowed,
				Detail: "dropped: outside --allow-cidr", Via: endpoint.Via,
			})
		}
		reports[i] = report
	}
	return reports
}

func (r *round) addressReport(addr netip.AddrPort, f finding) AddressReport {
	report := AddressReport{Address: addr, State: f.state, Reason: f.reason, Detail: r.describe(addr, f)}
	s := r.sights[addr]
	if s != nil && (s.readable() || !f.outside()) {
		report.Seen = describeSight(s)
	}
	switch {
	case s != nil && s.host != nil:
		report.Member = s.host.Name
	case f.member != nil:
		report.Member = f.member.Name
	case f.state == StateSelf:
		report.Member = r.self.nameIn(r.Pool)
	}
	return report
}

// lookupFailure says why a target has no fresh addresses, if that is so.
func (r *round) lookupFailure(a answer) string {
	switch {
	case a.Err != nil:
		return a.Err.Error()
	case a.resolving && r.outOfTime:
		return "no answer before the deadline"
	case a.resolving && r.targets.overdue && len(a.Endpoints) == 0:
		return "no answer yet"
	}
	return ""
}
