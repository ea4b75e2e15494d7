package join

import (
	"errors"
	"fmt"
)

// Reason is a stable code for how a run ended, or for what is wrong with one
// address. docs/troubleshooting.md explains each.
type Reason string

// The reasons.
const (
	ReasonJoined       Reason = "joined"
	ReasonAloneAllowed Reason = "alone_allowed"
	ReasonResolved     Reason = "resolved"
	ReasonConditionMet Reason = "condition_met"

	ReasonJoinNeeded     Reason = "join_needed"
	ReasonNotJoined      Reason = "not_joined"
	ReasonRequireUnmet   Reason = "require_unmet"
	ReasonUnsure         Reason = "unsure"
	ReasonConditionUnmet Reason = "condition_unmet"
	ReasonInterrupted    Reason = "interrupted"

	ReasonConnectionRefused Reason = "connection_refused"
	ReasonNoAnswer          Reason = "no_answer"
	ReasonDialFailed        Reason = "dial_failed"
	ReasonJoinFailed        Reason = "join_failed"
	ReasonStale             Reason = "stale"
	ReasonNotAllowed        Reason = "not_allowed"

	ReasonUsage            Reason = "usage"
	ReasonUnresolved       Reason = "unresolved"
	ReasonAgentUnreachable Reason = "agent_unreachable"
	ReasonAgentLeft        Reason = "agent_left"
	ReasonBug              Reason = "bug"

	ReasonAccessDenied    Reason = "access_denied"
	ReasonTLSFailed       Reason = "tls_failed"
	ReasonMembersFiltered Reason = "members_filtered"

	ReasonWrongPool       Reason = "wrong_pool"
	ReasonWrongDatacenter Reason = "wrong_datacenter"
	ReasonWrongGossipKey  Reason = "wrong_gossip_key"
	ReasonNotGossipPort   Reason = "not_gossip_port"
	ReasonNameConflict    Reason = "name_conflict"
	ReasonNodeIDConflict  Reason = "node_id_conflict"
	ReasonWouldMerge      Reason = "would_merge"
	ReasonServersPaused   Reason = "servers_paused"
	ReasonUnconfirmed     Reason = "unconfirmed"
	ReasonWANUnavailable  Reason = "wan_unavailable"
)

const (
	exitOK          = 0
	exitNotJoined   = 1
	exitUsage       = 64
	exitUnresolved  = 68
	exitUnreachable = 69
	exitBug         = 70
	exitDenied      = 77
	exitRefused     = 78
)

// reasons gives each reason its exit code and its usual next step.
var reasons = map[Reason]struct {
	exit int
	hint string
}{
	ReasonJoined:       {exitOK, ""},
	ReasonAloneAllowed: {exitOK, ""},
	ReasonResolved:     {exitOK, ""},
	ReasonConditionMet: {exitOK, ""},

	ReasonJoinNeeded:     {exitNotJoined, "run consul-join ensure with the same arguments"},
	ReasonNotJoined:      {exitNotJoined, "check that the targets name running Consul agents"},
	ReasonRequireUnmet:   {exitNotJoined, "start the missing agents, take them out of the targets, or lower --require"},
	ReasonUnsure:         {exitNotJoined, "try again in a few seconds; if it lasts, check that the servers run and that their RPC port (8300/tcp) is open"},
	ReasonConditionUnmet: {exitNotJoined, "start what is missing, or ask consul-join explain why this agent does not see it"},
	ReasonInterrupted:    {exitNotJoined, "run it again"},

	ReasonConnectionRefused: {exitNotJoined, ""},
	ReasonNoAnswer:          {exitNotJoined, ""},
	ReasonDialFailed:        {exitNotJoined, ""},
	ReasonJoinFailed:        {exitNotJoined, ""},
	ReasonStale:             {exitNotJoined, ""},
	ReasonNotAllowed:        {exitNotJoined, ""},

	ReasonUsage:            {exitUsage, "see consul-join help"},
	ReasonUnresolved:       {exitUnresolved, "check the spelling of the targets, and that their records exist; consul-join resolve --verbose shows each step"},
	ReasonAgentUnreachable: {exitUnreachable, "check that the local Consul agent runs, and that --http-addr names its HTTP API"},
	ReasonAgentLeft:        {exitUnreachable, "restart the Consul agent: once it has left, or its gossip has shut down, it can't join"},
	ReasonBug:              {exitBug, "this is a fault in consul-join: please report it with this output"},

	ReasonAccessDenied:    {exitDenied, "pass the agent's recovery token (acl.tokens.agent_recovery, or agent_master before Consul 1.11) with --token-file: no other token works until the agent has joined"},
	ReasonTLSFailed:       {exitDenied, "check --ca-file, --client-cert, --client-key and --tls-server-name"},
	ReasonMembersFiltered: {exitDenied, `use the agent's recovery token, or one with node_prefix "" { policy = "read" }, or make a server one of the targets`},

	ReasonWrongPool:       {exitRefused, "give the port of the right pool: the LAN's (usually 8301), or the WAN's (usually 8302) with --wan"},
	ReasonWrongDatacenter: {exitRefused, "correct the targets or the agent's datacenter; to federate datacenters, run --wan on a server"},
	ReasonWrongGossipKey:  {exitRefused, "give both sides the same gossip key; a keyring stored in the data directory (serf/local.keyring) overrides encrypt"},
	ReasonNotGossipPort:   {exitRefused, "give the target's gossip port (usually 8301, or 8302 with --wan), or no port"},
	ReasonNameConflict:    {exitRefused, "give this agent its own node_name, or stop the other one; a dead one's entry clears once the pool marks it failed"},
	ReasonNodeIDConflict:  {exitRefused, "give each agent its own node ID (on a cloned host, delete node-id from the data directory and restart); after a rename the old entry clears in about a minute"},
	ReasonWouldMerge:      {exitRefused, "correct the targets; pass --allow-merge only if the two are meant to become one, which can corrupt the data of both"},
	ReasonServersPaused:   {exitRefused, "resume the old servers, or stop them for good; --allow-merge joins regardless, and fuses both clusters if they return"},
	ReasonUnconfirmed:     {exitRefused, "pass --gossip-key-file so that the pool can be read, or --require server to accept any alive server as a match"},
	ReasonWANUnavailable:  {exitRefused, "run --wan beside a server whose WAN port is on, or leave --wan out"},
}

// ExitCode returns the code that the consul-join command exits with. It also
// sorts reasons into their kinds: 0 is success, 1 not joined, 64 bad input, 68
// unresolved, 69 no agent, 70 a bug, 77 denied and 78 refused.
func (r Reason) ExitCode() int {
	if known, ok := reasons[r]; ok {
		return known.exit
	}
	return exitBug
}

func (r Reason) isRefusal() bool { return r.ExitCode() == exitRefused }

// isForGood reports whether a refusal can't pass by itself.
func (r Reason) isForGood() bool {
	return r.isRefusal() && r != ReasonNameConflict && r != ReasonNodeIDConflict && r != ReasonServersPaused
}

// Error is a failure with its cause and the next step.
type Error struct {
	Reason  Reason
	Message string
	Hint    string // empty for the reason's usual next step
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Report returns the report of a run that ended with this error.
func (e *Error) Report() Report {
	hint := e.Hint
	if hint == "" {
		hint = reasons[e.Reason].hint
	}
	return Report{Reason: e.Reason, Message: e.Message, Hint: hint, Warnings: []string{}, Targets: []TargetReport{}}
}

func failure(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) withHint(hint string) *Error {
	e.Hint = hint
	return e
}

// asError gives an error whose cause is not known the fallback reason.
func asError(err error, fallback Reason) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return &Error{Reason: fallback, Message: err.Error()}
}
