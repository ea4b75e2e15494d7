package cluster

import (
	"context"
	"time"

	"github.com/consul-join/consul-join/join/agent"
)

// Examinable is what doctor needs from an agent, beside what the join rule does.
type Examinable interface {
	Agent
	// Token gives the token in use, and the recovery token where that is known. Both are secrets.
	Token() (inUse, recovery string)
	HasAgentToken() bool
	// AsAgent reads with the agent's own token. It is nil if there is no other token to try.
	AsAgent() Examinable
	// KeepingToken never has the token in use sent on to the servers.
	KeepingToken() Examinable
	SeesServices(ctx context.Context) bool
	AgentTokenIsUnknown(ctx context.Context) bool
	DefaultTokenSees(ctx context.Context) (service string, unknown bool, err error)
	HiddenFromDefaultToken(ctx context.Context, node string) (services []string)

	// Services compares what the agent holds, and what its files define, with the catalog.
	Services(ctx context.Context, self *Self, defined []agent.Definition, nodeShown bool) (Services, error)
	// RaftConfiguration gives one server's, or nil.
	RaftConfiguration(ctx context.Context) []RaftPeer
	ReachDatacenter(ctx context.Context, name string) error
	ACLReplication(ctx context.Context) (ACLReplication, error)
}

// ACLReplication is how a secondary datacenter fares at copying the primary's ACLs. It is zero in any other.
type ACLReplication struct {
	Source                 string
	LastSuccess, LastError time.Time
	LastErrorMessage       string
}

// CallFailure is why a call through the agent to the servers failed. It is zero for a call that did not.
type CallFailure struct {
	Cause CallCause
	Words string // the agent's own, where it has any
}

// Failed reports whether the call did.
func (f CallFailure) Failed() bool { return f.Cause != CallSucceeded }

// CallCause sorts the failures of a call through the agent.
type CallCause int

// The causes.
const (
	CallSucceeded CallCause = iota
	CallFailedOtherwise
	CallHadNoServers
	CallHadNoLeader
	CallTimedOut
	CallWasDenied
	CallWasHungUp
	CallFailedInTLS
	CallHadBadCertificate  // the agent turned down the server's
	CallHitConnectionLimit // limits.http_max_conns_per_client
	CallHitRPCRate         // limits.rpc_rate
	CallHitOtherLimit
)
