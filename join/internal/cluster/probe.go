package cluster

import (
	"time"

	"github.com/consul-join/consul-join/join/agent"
)

// FullPacket is the size in bytes of the largest UDP payload that Consul gossips.
const FullPacket = 1400

// Echo is what came of a ping, with its repeats.
type Echo int

// The outcomes of a ping.
const (
	EchoUntried Echo = iota // or cut short, which proves nothing
	EchoHeard
	EchoLost
	EchoUnsent // this host would not send it, as under a local firewall
)

// Reach is what came of probing one member's gossip port from this host.
type Reach struct {
	Member Member
	// TCP is EchoHeard if the port accepted a connection, and TCPCause says why it did not.
	TCP      Echo
	TCPCause string
	// Stopped is set where its host refused the connection, and no ping was answered.
	Stopped bool
	// Full is a ping of [FullPacket] bytes.
	Small, Full Echo
}

// RPCOutcome says how far a call on a server's RPC port got.
type RPCOutcome int

// The outcomes of a call.
const (
	RPCUntried     RPCOutcome = iota // or cut short, which proves nothing
	RPCAnswered                      // it gave its view of Raft
	RPCOpen                          // the port is open, and nothing was asked
	RPCUnreachable                   // no connection, or no answer on one
	RPCFailedTLS
)

// TLSFault is a cause of RPCFailedTLS that the handshake's own error does not name.
type TLSFault int

// The faults.
const (
	TLSAsReported TLSFault = iota
	TLSDemanded            // of an agent that uses none
	TLSNotOffered
	TLSNoCertificate // this and the next two are about the agent's own
	TLSNoClientAuth
	TLSExpired
)

// ServerAnswer is what came of asking one server on its RPC port.
type ServerAnswer struct {
	Server  Member
	Outcome RPCOutcome
	Cause   string // why it did not answer, or was not asked
	Raft    Raft
	Refused bool // its host said that nothing listens
	Stalled bool // it accepts connections, and gave no answer in time
	TLS     TLSFault
	// Chain runs from the server's certificate to its authority, where TLS was verified.
	Chain []Certificate
}

// Certificate is what is kept of an X.509 certificate.
type Certificate struct {
	Name      string
	Authority bool
	NotAfter  time.Time
	// NoClientAuth is set where its extended key usage does not let its holder call a server.
	NoClientAuth bool
}

// Services is how an agent's services and checks compare with the catalog's.
type Services struct {
	Compared, Hidden int // Hidden are those that no token at hand shows on both sides
	Missing          []Unregistered
	Failing          []string // the IDs of the critical checks
	InMaintenance    []string // the IDs of the checks that say so
	// FailingForNode are the critical checks that belong to no service, and so count against every one.
	FailingForNode []string
}

// Unregistered is an entry that is not in the catalog, or can't be kept there. One that is in no file has only
// its Entry.
type Unregistered struct {
	agent.Definition
	Why Omission
}

// Omission is why an entry is not in the catalog.
type Omission int

// The omissions.
const (
	NotSynced    Omission = iota // the agent holds it
	NotLoaded                    // it is only in the files
	TokenDenied                  // its token may not even read it
	TokenUnknown                 // the servers do not know its token
)
