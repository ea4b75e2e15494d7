// Package rule is the join rule: facts in, a decision out. It does no I/O and
// reads no clock. docs/join-rule.md gives it in the same words.
//
// It reads in five steps, a file each:
//
//  1. side.go: this side and each pool, as views
//  2. relation.go: what the judge makes of them; choice.go: which, if it permits several
//  3. address.go: what each address therefore is
//  4. verdict.go: whether the agent is joined; listing.go: whether the cluster says so too
//  5. plan.go: what to do next
//
// Only the plan, with plan_join.go and plan_confirm.go, knows of deadlines and slow look-ups.
package rule

import (
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

// Facts are all that a round knows so far.
type Facts struct {
	policy.Policy
	AgentState
	Memory *Memory

	Addresses  []cluster.Address // each once, shuffled
	Incomplete int               // targets that have given none, or only some, of their addresses
	OtherPorts []uint16          // known to belong to the other pool

	// HasAgentsKeys is set where looks use the very keys that the agent does, or none like it.
	HasAgentsKeys bool
	Seen          map[netip.AddrPort]*Seen
	listedAt      map[netip.AddrPort]netip.AddrPort       // for each alive member, an address whose pool lists it
	Joins         map[netip.AddrPort]JoinResult           // asked for in this round
	Asked         map[netip.AddrPort]cluster.ServerAnswer // by RPC address
	// Catalog is nil until the plan asks for it.
	Catalog *CatalogAnswer
	// Doubt is what this round has already heard against the agent's being listed.
	Doubt Listing
	// RaftAssumed is set where the leader and the peers are an earlier round's.
	RaftAssumed bool
	// SnapshotDialled is set once this round has dialled the snapshot's members.
	SnapshotDialled bool
	// Unjoined is how long this process has seen the agent run without being joined.
	Unjoined time.Duration
	// NewsSpreading is set for a few seconds after this process made a join.
	NewsSpreading bool
}

// AgentState is what the agent says of itself and its side.
type AgentState struct {
	Self     *cluster.Self // nil when the agent denied it
	Denial   *report.Error // why Self is nil
	Raft     cluster.Raft  // zero on the WAN, where leader and peers play no part
	RaftErr  error
	Members  *MemberList  // nil until the plan asks for it
	LocalIPs []netip.Addr // of this host's interfaces
	// Snapshot has the members that Serf tries at the agent's start. It is read only where the agent knows no log.
	Snapshot []cluster.Member
}

// CatalogAnswer is what the catalog has under the agent's name.
type CatalogAnswer struct {
	cluster.CatalogNode
	Outcome CatalogOutcome
	// GossipClosed is set if the agent's own gossip port is closed. It can still write its entry.
	GossipClosed bool
}

// CatalogOutcome says whether the catalog could be read.
type CatalogOutcome int

// The outcomes.
const (
	CatalogFailed CatalogOutcome = iota // this time
	CatalogDenied                       // by ACLs, or the agent offers none
	CatalogRead
)

// JoinResult is the agent's answer to one join.
type JoinResult struct {
	Failure *report.Error // nil for a success
	Unread  bool          // the pool there could not be read first
}
