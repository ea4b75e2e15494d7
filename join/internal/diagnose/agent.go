package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// Agent is all that was learnt of one agent and its surroundings.
type Agent struct {
	Now  time.Time
	Kind cluster.Pool
	// Self comes from the agent's files where API is set, and may then be all but empty.
	Self cluster.Self
	API  *report.Error // why the agent did not say who it is
	// Busy is set where the agent was too slow to say who it is, but answers otherwise.
	Busy bool
	// Unfit is set where the agent answers, but has no part in the pool.
	Unfit *report.Error
	// Limited is set where the API turns requests down as too many.
	Limited bool
	// Obstacles would stop its start.
	Obstacles []report.Finding
	Log       *report.AgentLog
	// StaleEncrypt names the stored keyring, if the key in its files is not in it.
	StaleEncrypt string
	// Unapplied are the settings in its files that it does not run with.
	Unapplied []string
	// Alone is set where it has no other member to probe.
	Alone   bool
	Lookup  Lookup
	Stopped Stopped

	// Pool is the agent's own or, if it knows no server, the one that its targets lead to.
	Pool    Pool
	Others  []Datacenter
	Reach   []cluster.Reach
	NoPings string // why members were not pinged, if so
	// OthersHidden is set where ACLs hide members of the WAN.
	OthersHidden bool

	Targets     Targets
	Standing    Standing
	Catalog     Catalog
	Token       Token
	Certificate *cluster.Certificate // the agent's own, from its files
	// NoCertificates says why those of a cluster with TLS could not be seen.
	NoCertificates string
}

const checkAgent = "agent"

// Examine says whether an agent works, and if not, why.
func Examine(a *Agent) Result {
	r := a.agent()
	if a.Unfit != nil {
		return r
	}
	standing, pool := a.standing(), a.pool()
	if a.Busy && pool.Broken() {
		r = skipped(checkAgent, "it did not say who it is in time, as happens while it waits for a leader")
	}
	r.Add(a.targets(standing, pool), Gossip(a.Reach, a.NoPings), standing, pool, Federation(a.Others, a.OthersHidden), a.certificates())
	if a.Kind == cluster.LAN {
		r.Add(a.catalog())
	}
	r.Add(a.token(), a.nextStart())
	for i := range r.Checks {
		check := &r.Checks[i]
		ofOthers := slices.Contains([]string{checkTCP, checkUDP, checkFullSize, checkListed, checkInbound}, check.Name)
		check.Moot = check.Moot || a.Alone && ofOthers || check.Name == checkTargets && !a.Targets.Given
	}
	r.hideSymptoms()
	return r
}

func (a *Agent) name() string { return cmp.Or(a.Self.Name, "the agent") }

func (a *Agent) agent() Result {
	switch problem := cmp.Or(a.API, a.Unfit); {
	case problem == nil:
		return passed(checkAgent, "%s, a %s of %s at %s, Consul %s", a.Self.Name, a.Self.Role, a.Self.Datacenter, a.Self.In(a.Kind).Advertise, a.Self.Version)
	case a.Stopped.Closed:
		return failed(checkAgent, a.whyClosed())
	case a.Catalog.UnknownToken != "":
		f := Failure(problem, a.name())
		f.Fix = "correct " + a.Catalog.UnknownToken + ", as below; or pass another token with --token-file"
		return failed(checkAgent, f)
	case a.Limited:
		f := Failure(problem, a.name())
		f.Code, f.Fix = report.CodeRateLimited,
			cmp.Or(problem.Hint, "raise the setting under limits that the agent's log names")
		return failed(checkAgent, f)
	default:
		return failed(checkAgent, Failure(problem, a.name()))
	}
}

// Failure is a failure as a finding, under its reason.
func Failure(f *report.Error, subject string) report.Finding {
	return newError(f.Reason, subject, f.Message, cmp.Or(f.Hint, report.UsualHint(f.Reason)))
}

func (a *Agent) pool() Result {
	switch {
	case a.Kind == cluster.WAN && a.API == nil && !a.Targets.Given && len(a.Others) == 0 && !a.Pool.Partial:
		return failed(checkServers, a.notFederated())
	case a.Kind == cluster.WAN:
		return Result{}
	case len(a.Pool.Members) == 0 && !a.Pool.Partial:
		const why = "no member list could be read"
		r, rpc := skipped(checkServers, why), skipped(checkRPC, why)
		if len(a.Pool.Answers) > 0 {
			rpc = a.Pool.rpc()
		}
		r.Add(rpc, skipped(checkRaft, why), skipped(checkNames, why))
		return r
	}
	return Cluster(a.withoutTheStopped())
}

// withoutTheStopped does not wait for gossip to notice a server that has just stopped, and so does not blame its ports.
func (a *Agent) withoutTheStopped() *Pool {
	p := a.Pool
	p.Examined, p.CutOff = true, len(a.Reach) > 0 && len(cluster.Where(a.Reach, Silent)) == len(a.Reach)
	p.Members, p.Answers = slices.Clone(p.Members), slices.Clone(p.Answers)
	for _, r := range cluster.Where(a.Reach, func(r cluster.Reach) bool { return r.Stopped }) {
		at := slices.IndexFunc(p.Answers, func(a cluster.ServerAnswer) bool { return a.Server.Addr == r.Member.Addr })
		if member := slices.Index(p.Members, r.Member); member >= 0 && at >= 0 &&
			p.Answers[at].Outcome == cluster.RPCUnreachable {
			p.Members[member].Status, p.Answers = cluster.StatusFailed, slices.Delete(p.Answers, at, at+1)
		}
	}
	return &p
}

func (a *Agent) certificates() Result {
	var own []Holder
	if a.Certificate != nil {
		own = []Holder{{a.name(), *a.Certificate}}
	}
	// A server would otherwise be named twice: by its file, and by its port.
	answers := slices.Clone(a.Pool.Answers)
	for i := range answers {
		if answer := &answers[i]; a.Certificate != nil && answer.Server.Name == a.Self.Name && len(answer.Chain) > 0 {
			if served := answer.Chain[0]; served.NotAfter.Before(a.Certificate.NotAfter) {
				own = nil // the file was renewed, and the agent has not reloaded it
			} else {
				answer.Chain = answer.Chain[1:]
			}
		}
	}
	r := Certificates(answers, a.Now, own...)
	if len(r.Findings) == 0 && a.NoCertificates != "" {
		return skipped(checkCertificates, "%s", a.NoCertificates)
	}
	return r
}
