package cluster

import (
	"context"
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/join/report"
)

// NodeSettings is what an agent's files say of the node, beside [Configured].
// Leave empty what they don't set: the agent's command line may.
type NodeSettings struct {
	Name, ID, Datacenter string
	Server               bool
	Bind, Advertise      netip.Addr
	// AutoTLS is set where auto_encrypt or auto_config gives a client its certificate.
	AutoTLS bool
	// AutoConfig is set where auto_config gives it its gossip key too, from
	// AutoConfigServers: the server_addresses, which are at RPCPort unless they name one.
	AutoConfig        bool
	AutoConfigServers []string
	RPCPort           uint16 // ports.server
	// RejoinAgeMax is server_rejoin_age_max. Zero means Consul's seven days.
	RejoinAgeMax time.Duration
	// NoServerNamed is set for an auto_encrypt client without a retry_join.
	NoServerNamed bool
	// AgentTokenSetting is the one that gives the agent its own token.
	AgentTokenSetting string
	Defined           []Definition
	Host              Host // may be nil
	// Running is set where these are the flags and files of the running process, which have a RetryJoin or not.
	Running, RetryJoin bool
	// OnlyHost is for doctor, where not all of the files could be read: the rest then says nothing.
	OnlyHost bool
}

// Entry is a service or a health check.
type Entry struct {
	Check bool
	ID    string
}

func (e Entry) String() string {
	if e.Check {
		return "the check " + e.ID
	}
	return "the service " + e.ID
}

// Definition is an entry in the agent's files.
type Definition struct {
	Entry
	File string
	// Token is the secret with which it is registered, from TokenSetting. It is empty for the agent's default one.
	Token, TokenSetting string
}

// Host is the machine that an agent runs on.
type Host interface {
	// Obstacles gives the Message and the Fix of each thing that would stop the agent's start.
	Obstacles(ctx context.Context, running bool) []report.Finding
	// LastErrors gives nil where no log can be read.
	LastErrors(ctx context.Context) *report.AgentLog
}
