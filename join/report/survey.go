package report

import (
	"net/netip"
)

// SurveyReport is the result of Survey in package join, and what survey --json prints.
// Names pass through as the pools have them, so escape them for a terminal or a picture.
type SurveyReport struct {
	// Healthy is set when a pool was read and no finding is an error.
	Healthy bool `json:"healthy"`
	// Reason is empty unless there was nowhere to start from, or the run itself failed.
	Reason         Code         `json:"reason,omitempty"`
	Message        string       `json:"message"`
	Warnings       []string     `json:"warnings"` // about the targets as they were given
	Pool           Pool         `json:"pool"`
	ElapsedSeconds float64      `json:"elapsed_seconds"`
	Pools          []PoolReport `json:"pools"`    // by datacenter, and then the largest first
	Findings       []Finding    `json:"findings"` // gravest first
	Checks         []Check      `json:"checks"`
}

// ExitCode returns the code that consul-join survey exits with: that of the
// Reason if there is one, 1 for an error, and otherwise 0.
func (r SurveyReport) ExitCode() int {
	return Diagnosis{Healthy: r.Healthy, Reason: r.Reason}.ExitCode()
}

// PoolReport is a group of agents that gossip with each other.
type PoolReport struct {
	// Datacenter has each of a WAN pool's, with commas between them.
	Datacenter string `json:"datacenter"`
	// Leaders are names of Servers, or addresses where no server is known at one.
	Leaders []string       `json:"leaders"`
	Servers []ServerReport `json:"servers"`
	Members MemberCounts   `json:"members"` // servers included
	// Clients counts those that are alive, and Versions all alive members.
	Clients  int            `json:"clients"`
	Versions map[string]int `json:"versions"`
	Failed   []string       `json:"failed"` // the names of the failed members
	// Via has the targets' addresses that lead here. It is empty for a pool that
	// was found at a server which another pool has lost.
	Via   []netip.AddrPort `json:"via"`
	Reach *ReachReport     `json:"reach,omitempty"` // nil unless pings were sent
}

// MemberCounts has the members of a pool by status.
type MemberCounts struct {
	Alive  int `json:"alive"`
	Failed int `json:"failed"`
	Left   int `json:"left"`
}

// ServerReport is a server that a pool lists, or a Raft peer that it no longer
// does. Such a peer has its Raft address for a name, and the status "unknown".
type ServerReport struct {
	Name       string         `json:"name"`
	Address    netip.AddrPort `json:"address"` // of its gossip
	RPCAddress netip.AddrPort `json:"rpc_address"`
	Datacenter string         `json:"datacenter"`
	Status     string         `json:"status"` // "alive", "failed", "left" or "unknown"
	Version    string         `json:"version"`
	Leader     bool           `json:"leader"`
	RaftPeer   *bool          `json:"raft_peer"` // nil where no server could say
	// Follows is the leader that this server itself names, as in [PoolReport.Leaders].
	Follows string `json:"follows"`
	// RPCProblem says why an alive server did not tell of its Raft.
	RPCProblem string `json:"rpc_problem"`
}

// ReachReport is what came of a pool's pings.
type ReachReport struct {
	Answered int                  `json:"answered"`
	Untried  int                  `json:"untried"` // for want of time, or because this host's UDP is blocked
	Silent   []SilentMemberReport `json:"silent"`
	Paths    []PathReport         `json:"paths"` // from each alive server to each other
}

// SilentMemberReport is a member that is listed as alive, and answered no ping.
type SilentMemberReport struct {
	Name    string         `json:"name"`
	Address netip.AddrPort `json:"address"`
	Detail  string         `json:"detail"` // what its TCP port did
}

// PathReport is what came of one server probing another. A probe needs its
// answer, so loss in either direction breaks it.
type PathReport struct {
	From  string    `json:"from"`
	To    string    `json:"to"`
	State PathState `json:"state"`
}

// PathState says whether one server reaches another.
type PathState string

// The states of a path.
const (
	PathOK      PathState = "ok"
	PathLost    PathState = "lost"    // the probe got no answer
	PathFailed  PathState = "failed"  // the server has marked the other as failed, so it was not asked to probe
	PathUntried PathState = "untried" // or cut short, which proves nothing
)

// SurveyProgress counts a survey's looks, calls and probes. Total grows as it finds members.
type SurveyProgress struct{ Done, Total int }
