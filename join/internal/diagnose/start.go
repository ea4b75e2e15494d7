package diagnose

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// DefaultDatacenter is Consul's.
const DefaultDatacenter = "dc1"

// Start is all that was learnt of an agent that has yet to start, and of the pools that it will join.
type Start struct {
	Name, ID, Datacenter string // each empty where it is not known
	NameIsHosts          bool   // no file names the agent, and its command line was not seen
	Port                 uint16 // of its LAN gossip
	KeyDoubt             string // why the looks may not have had the agent's keys
	Log                  RaftLog
	AllowMerge           bool

	Unresolved []Problem
	Looks      []cluster.Look // at the targets, but for the agent's own address
	TooMany    bool           // some addresses were passed over

	Visits  []cluster.Look // at [Start.RivalAddresses], but for the agent's own
	OwnPort cluster.Look   // made with the visits
	Answers []cluster.ServerAnswer
}

// RaftLog is what a server's Raft files showed.
type RaftLog struct {
	IDs    []string // those of [Start.ServerIDs] that they hold
	Unread string   // why they could not be searched
}

// StartVerdict is a result, with the addresses that the agent may be given.
type StartVerdict struct {
	Result
	Addresses, RPCAddresses []netip.AddrPort
}

// sortedLooks has each look under what it showed.
type sortedLooks struct {
	pools   []cluster.Look // that the agent can enter
	unread  []cluster.Look
	refused []Problem
}

// Judge says whether the agent's own joins would do harm.
func (s *Start) Judge() StartVerdict {
	var v StartVerdict
	looks := s.sortLooks()
	clusters, chosen := s.clusters(looks.pools)
	v.Add(s.targets(looks), s.identity(looks.pools), clusters)

	// A dead address holds up Consul's joins, and nobody knows who will answer there.
	if withServers := slices.DeleteFunc(slices.Clone(chosen), func(l cluster.Look) bool { return len(s.otherServers(l)) == 0 }); len(withServers) == 0 {
		chosen = slices.Concat(chosen, looks.unread)
	}
	slices.SortFunc(chosen, func(a, b cluster.Look) int { return a.Addr.Compare(b.Addr) })
	for _, look := range chosen {
		host := cluster.Member{Addr: look.Addr}
		if i := slices.IndexFunc(look.Members, func(m cluster.Member) bool { return m.Alive() && m.Addr == look.Addr }); i >= 0 {
			host = look.Members[i]
		}
		v.Addresses, v.RPCAddresses = append(v.Addresses, look.Addr), append(v.RPCAddresses, cluster.RPCAddr(&host))
	}
	return v
}

func (s *Start) name() string { return cmp.Or(s.Name, "the agent") }

func (s *Start) hasLog() bool { return s.ID != "" && slices.Contains(s.Log.IDs, s.ID) }

func (s *Start) sortLooks() (sorted sortedLooks) {
	for _, look := range s.Looks {
		switch problem := s.obstacle(look); {
		case problem != nil:
			sorted.refused = append(sorted.refused, Problem{look.Addr.String(), problem.Reason, problem.Message})
		case look.Outcome == cluster.LookRead:
			sorted.pools = append(sorted.pools, look)
		default:
			sorted.unread = append(sorted.unread, look)
		}
	}
	return sorted
}

// obstacle says why an address is for certain no way into the agent's cluster.
func (s *Start) obstacle(look cluster.Look) *cluster.Error {
	if look.Outcome != cluster.LookRead {
		if f := look.Failure; f != nil && (f.Reason == cluster.ReasonNotGossipPort || f.Reason == cluster.ReasonWrongGossipKey && s.KeyDoubt == "") {
			return f
		}
		return nil
	}
	if !slices.ContainsFunc(look.Members, func(m cluster.Member) bool { return m.Role != cluster.RoleUnknown }) {
		return cluster.Fail(cluster.ReasonNotGossipPort, "its gossip is not Consul's")
	}
	problem := Admission(&cluster.Self{Member: cluster.Member{Datacenter: s.Datacenter}}, cluster.LAN, look)
	if problem != nil && problem.Reason == cluster.ReasonWrongPool && look.Addr.Port() == s.Port {
		return nil // LAN servers without a WAN port can have names like the WAN's
	}
	return problem
}

func (s *Start) targets(looks sortedLooks) Result {
	var findings []cluster.Finding
	// Consul turns down another key or datacenter by itself, so that is harm only
	// where it leaves the agent nowhere to go. A server's log is needed even then.
	stranded := len(looks.pools) == 0 && len(looks.refused) >= len(looks.unread)+len(s.Unresolved) && !s.hasLog() && s.Log.Unread == ""
	for _, group := range byReason(looks.refused) {
		reason, subject := group[0].Reason, listed(group, subjectOf)
		f := refusal(reason, subject, fmt.Sprintf("%s can't join %s: %s", s.name(), subject, group[0].Detail))
		if reason != cluster.ReasonWrongPool && (!stranded || reason == cluster.ReasonNotGossipPort) {
			f.Severity = cluster.SeverityWarning
		}
		findings = append(findings, f)
	}
	if names := datacenters(looks.pools); s.Name != "" && s.Datacenter == "" && len(names) > 0 && !slices.Equal(names, []string{DefaultDatacenter}) {
		subject := listed(names, func(name string) string { return name })
		findings = append(findings, newWarning(cluster.Code(cluster.ReasonWrongDatacenter), subject,
			fmt.Sprintf("the targets are in %s, and %s will be in %s unless its command line says otherwise", subject, s.name(), DefaultDatacenter),
			"set datacenter in the agent's files"))
	}
	findings = append(findings, s.unvetted(looks.unread)...)

	switch {
	case len(findings) > 0:
		return failed(checkTargets, findings...)
	case len(looks.pools) == 0:
		return skipped(checkTargets, "no target and no retry_join names another agent")
	case s.TooMany:
		return skipped(checkTargets, "only the first %d addresses were read; name only the servers", len(s.Looks))
	}
	return passed(checkTargets, "read the pool at %s", cluster.Count(len(looks.pools), "address", "addresses"))
}

func (s *Start) unvetted(unread []cluster.Look) (findings []cluster.Finding) {
	problems := slices.Clone(s.Unresolved)
	for _, look := range unread {
		problem := Problem{look.Addr.String(), look.Failure.Reason, look.Failure.Message}
		if problem.Reason == cluster.ReasonWrongGossipKey {
			problem.Reason, problem.Detail = cluster.ReasonUnconfirmed, "the key at hand does not fit, and "+s.KeyDoubt
		}
		problems = append(problems, problem)
	}
	for _, group := range byReason(problems) {
		reason, subject := group[0].Reason, listed(group, subjectOf)
		fix := "nothing, if it is only down for now; else correct the targets"
		if reason == cluster.ReasonUnconfirmed && s.KeyDoubt != "" {
			fix = "run as a user that can read the agent's files and data directory, or pass --gossip-key-file"
		}
		findings = append(findings, newWarning(cluster.Code(reason), subject, fmt.Sprintf("%s could not be vetted: %s", subject, group[0].Detail), fix))
	}
	return findings
}

func datacenterOf(look cluster.Look) string {
	if i := slices.IndexFunc(look.Members, func(m cluster.Member) bool { return m.Alive() && m.Datacenter != "" }); i >= 0 {
		return look.Members[i].Datacenter
	}
	return ""
}

func datacenters(pools []cluster.Look) (names []string) {
	for _, look := range pools {
		names = append(names, datacenterOf(look))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// inDoubt reports whether it can't be told which of the pools will let the agent in.
func inDoubt(pools []cluster.Look) bool { return len(datacenters(pools)) > 1 }

const noDatacenter = "the targets are in several datacenters, and the agent's own is not known"
