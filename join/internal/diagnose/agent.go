package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Agent is all that was learnt of one agent and its surroundings.
type Agent struct {
	Now  time.Time
	Kind cluster.Pool
	// Self comes from the agent's files where API is set, and may then be all but empty.
	Self cluster.Self
	API  *cluster.Error // why the agent did not say who it is
	// Busy is set where the agent was too slow to say who it is, but answers otherwise.
	Busy bool
	// Unfit is set where the agent answers, but has no part in the pool.
	Unfit   *cluster.Error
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

// The reasons that this package treats as codes.
const (
	codeJoinNeeded     = cluster.Code(cluster.ReasonJoinNeeded)
	codeNotJoined      = cluster.Code(cluster.ReasonNotJoined)
	codeNotListed      = cluster.Code(cluster.ReasonNotListed)
	codeNameConflict   = cluster.Code(cluster.ReasonNameConflict)
	codeWrongGossipKey = cluster.Code(cluster.ReasonWrongGossipKey)
	codeWouldMerge     = cluster.Code(cluster.ReasonWouldMerge)
)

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
	r.Add(a.token())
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
	default:
		return failed(checkAgent, Failure(problem, a.name()))
	}
}

// Failure is a failure as a finding, under its reason.
func Failure(f *cluster.Error, subject string) cluster.Finding {
	return newError(cluster.Code(f.Reason), subject, f.Message, cmp.Or(f.Hint, cluster.UsualHint(f.Reason), "consul-join explain shows each address"))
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
	return Cluster(&a.Pool)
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

// Stopped is what the files say of an agent whose API can't be reached.
type Stopped struct {
	// Closed is set where nothing listens: neither the API, nor the gossip port.
	Closed bool
	// AutoTLS is set for a client that can't start without a certificate from a server.
	AutoTLS      bool
	LastSeen     time.Time // when a server last ran; zero if not known
	RejoinAgeMax time.Duration
}

func (a *Agent) whyClosed() cluster.Finding {
	switch off := a.Now.Sub(a.Stopped.LastSeen); {
	case !a.Stopped.LastSeen.IsZero() && off > a.Stopped.RejoinAgeMax:
		return newFinding(cluster.CodeServerTooOld, a.name(),
			fmt.Sprintf("%s last ran %s ago, which is past server_rejoin_age_max (%s), so it refuses to start", a.name(), span(off), span(a.Stopped.RejoinAgeMax)),
			"if its cluster still runs, empty its data directory, so that it joins as a new server. If it has the only copy of the data, "+
				"raise server_rejoin_age_max instead; old data can harm a cluster that has moved on")
	case a.Stopped.AutoTLS:
		return newFinding(cluster.CodeAwaitingCertificate, a.name(),
			a.API.Message+"; with auto_encrypt or auto_config it opens its API only once a server has given it a certificate",
			"check that the agent runs, and mend any other finding here; its log says why each request fails, "+
				"such as an agent token without node:write, servers without auto_encrypt.allow_tls, or an intro token that they turn down")
	}
	return newFinding(cluster.CodeAgentNotRunning, a.name(), a.API.Message,
		"start the agent; if it stops again, read its log (journalctl -u consul) and run consul validate on its files. If it does run, give its API with --http-addr")
}
