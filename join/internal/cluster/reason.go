package cluster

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
	ReasonNotListed      Reason = "not_listed"
	ReasonNotReady       Reason = "not_ready"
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
	ReasonSplitBrain      Reason = "split_brain"
	ReasonServersPaused   Reason = "servers_paused"
	ReasonUnconfirmed     Reason = "unconfirmed"
	ReasonWANUnavailable  Reason = "wan_unavailable"
)

// Kind sorts reasons by who has to do what.
type Kind int

// The kinds of reason.
const (
	Bug Kind = iota
	Success
	NotJoined
	BadInput
	Unresolved
	NoAgent
	Denied
	Refused
)

var exitCodes = [...]int{Success: 0, NotJoined: 1, BadInput: 64, Unresolved: 68, NoAgent: 69, Bug: 70, Denied: 77, Refused: 78}

// reasons gives each reason its kind and its usual next step.
var reasons = map[Reason]struct {
	kind Kind
	hint string
}{
	ReasonJoined:       {Success, ""},
	ReasonAloneAllowed: {Success, ""},
	ReasonResolved:     {Success, ""},
	ReasonConditionMet: {Success, ""},

	ReasonJoinNeeded:     {NotJoined, "run consul-join ensure with the same arguments"},
	ReasonNotJoined:      {NotJoined, "check that the targets name running Consul agents"},
	ReasonNotListed:      {NotJoined, "ensure and watch join again until the agent is listed; if that takes over a minute, check serf_lan_allowed_cidrs on the servers, and that they can reach this agent's advertised address"},
	ReasonNotReady:       {NotJoined, "run consul-join doctor, which tests the way to each server"},
	ReasonRequireUnmet:   {NotJoined, "start the missing agents, take them out of the targets, or lower --require"},
	ReasonUnsure:         {NotJoined, "try again in a few seconds; if it lasts, check that the servers run and that their RPC port (8300/tcp) is open"},
	ReasonConditionUnmet: {NotJoined, "start what is missing, or ask consul-join explain why this agent does not see it"},
	ReasonInterrupted:    {NotJoined, "run it again"},

	ReasonConnectionRefused: {NotJoined, ""},
	ReasonNoAnswer:          {NotJoined, ""},
	ReasonDialFailed:        {NotJoined, ""},
	ReasonJoinFailed:        {NotJoined, ""},
	ReasonStale:             {NotJoined, ""},
	ReasonNotAllowed:        {NotJoined, ""},

	ReasonUsage:            {BadInput, "see consul-join help"},
	ReasonUnresolved:       {Unresolved, "check the spelling of the targets, and that their records exist; consul-join resolve --verbose shows each step"},
	ReasonAgentUnreachable: {NoAgent, "check that the local Consul agent runs, and that --http-addr names its HTTP API"},
	ReasonAgentLeft:        {NoAgent, "restart the Consul agent: once it has left, or its gossip has shut down, it can't join"},
	ReasonBug:              {Bug, "this is a fault in consul-join: please report it with this output"},

	ReasonAccessDenied:    {Denied, "pass the agent's recovery token (acl.tokens.agent_recovery, or agent_master before Consul 1.11) with --token-file: no other token works until the agent has joined"},
	ReasonTLSFailed:       {Denied, "check --ca-file, --client-cert, --client-key and --tls-server-name"},
	ReasonMembersFiltered: {Denied, `use the agent's recovery token, or one with node_prefix "" { policy = "read" }, or make a server one of the targets`},

	ReasonWrongPool:       {Refused, "give the port of the right pool: the LAN's (usually 8301), or the WAN's (usually 8302) with --wan"},
	ReasonWrongDatacenter: {Refused, "correct the targets or the agent's datacenter; to federate datacenters, run --wan on a server"},
	ReasonWrongGossipKey:  {Refused, "give both sides the same gossip key; a keyring stored in the data directory (serf/local.keyring) overrides encrypt"},
	ReasonNotGossipPort:   {Refused, "give the target's gossip port (usually 8301, or 8302 with --wan), or no port"},
	ReasonNameConflict:    {Refused, "give this agent its own node_name, or stop the other one; a dead one's entry clears once the pool marks it failed"},
	ReasonNodeIDConflict:  {Refused, "give each agent its own node ID (on a cloned host, delete node-id from the data directory and restart); after a rename the old entry clears in about a minute"},
	ReasonWouldMerge:      {Refused, "correct the targets; pass --allow-merge only if the two are meant to become one, which can corrupt the data of both"},
	ReasonSplitBrain:      {Refused, "correct the targets, so that they name one cluster"},
	ReasonServersPaused:   {Refused, "resume the old servers, or stop them for good; --allow-merge joins regardless, and fuses both clusters if they return"},
	ReasonUnconfirmed: {Refused, "run as a user who can read the agent's gossip key and TLS files, " +
		"or pass --gossip-key-file; --require server accepts any alive server as a match"},
	ReasonWANUnavailable: {Refused, "run --wan beside a server whose WAN port is on, or leave --wan out"},
}

// ExitCode returns the code that the consul-join command exits with. It also
// sorts reasons into their kinds: 0 is success, 1 not joined, 64 bad input, 68
// unresolved, 69 no agent, 70 a bug, 77 denied and 78 refused.
func (r Reason) ExitCode() int { return exitCodes[KindOf(r)] }

// KindOf gives a reason's kind. An unknown reason is a bug.
func KindOf(r Reason) Kind { return reasons[r].kind }

// UsualHint gives the next step for a failure that has none of its own.
func UsualHint(r Reason) string { return reasons[r].hint }

// RefusedForGood reports whether a reason is a refusal that can't pass by itself.
func RefusedForGood(r Reason) bool {
	return KindOf(r) == Refused && r != ReasonNameConflict && r != ReasonNodeIDConflict && r != ReasonServersPaused
}
