package report

// The reasons.
const (
	CodeJoined       Code = "joined"
	CodeAloneAllowed Code = "alone_allowed"
	CodeResolved     Code = "resolved"
	CodeConditionMet Code = "condition_met"

	CodeJoinNeeded     Code = "join_needed"
	CodeNotJoined      Code = "not_joined"
	CodeNotListed      Code = "not_listed"
	CodeNotReady       Code = "not_ready"
	CodeRequireUnmet   Code = "require_unmet"
	CodeUnsure         Code = "unsure"
	CodeConditionUnmet Code = "condition_unmet"
	CodeInterrupted    Code = "interrupted"

	CodeConnectionRefused Code = "connection_refused"
	CodeNoAnswer          Code = "no_answer"
	CodeDialFailed        Code = "dial_failed"
	CodeJoinFailed        Code = "join_failed"
	CodeStale             Code = "stale"
	CodeNotAllowed        Code = "not_allowed"

	CodeUsage            Code = "usage"
	CodeUnresolved       Code = "unresolved"
	CodeAgentUnreachable Code = "agent_unreachable"
	CodeAgentLeft        Code = "agent_left"
	CodeBug              Code = "bug"

	CodeAccessDenied    Code = "access_denied"
	CodeTLSFailed       Code = "tls_failed"
	CodeMembersFiltered Code = "members_filtered"

	CodeWrongPool       Code = "wrong_pool"
	CodeWrongDatacenter Code = "wrong_datacenter"
	CodeWrongGossipKey  Code = "wrong_gossip_key"
	CodeNotGossipPort   Code = "not_gossip_port"
	CodeNameConflict    Code = "name_conflict"
	CodeNodeIDConflict  Code = "node_id_conflict"
	CodeWouldMerge      Code = "would_merge"
	CodeSplitBrain      Code = "split_brain"
	CodeServersPaused   Code = "servers_paused"
	CodeUnconfirmed     Code = "unconfirmed"
	CodeWANUnavailable  Code = "wan_unavailable"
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
var reasons = map[Code]struct {
	kind Kind
	hint string
}{
	CodeJoined:       {Success, ""},
	CodeAloneAllowed: {Success, ""},
	CodeResolved:     {Success, ""},
	CodeConditionMet: {Success, ""},

	CodeJoinNeeded:     {NotJoined, "run consul-join ensure with the same arguments"},
	CodeNotJoined:      {NotJoined, "check that the targets name running Consul agents"},
	CodeNotListed:      {NotJoined, "ensure and watch join again until the agent is listed; if that takes over a minute, check serf_lan_allowed_cidrs on the servers, and that they can reach this agent's advertised address"},
	CodeNotReady:       {NotJoined, "run consul-join doctor, which tests the way to each server"},
	CodeRequireUnmet:   {NotJoined, "start the missing agents, take them out of the targets, or lower --require"},
	CodeUnsure:         {NotJoined, "try again in a few seconds; if it lasts, check that the servers run and that their RPC port (8300/tcp) is open"},
	CodeConditionUnmet: {NotJoined, "start what is missing, or ask consul-join explain why this agent does not see it"},
	CodeInterrupted:    {NotJoined, "run it again"},

	CodeConnectionRefused: {NotJoined, ""},
	CodeNoAnswer:          {NotJoined, ""},
	CodeDialFailed:        {NotJoined, ""},
	CodeJoinFailed:        {NotJoined, ""},
	CodeStale:             {NotJoined, ""},
	CodeNotAllowed:        {NotJoined, ""},

	CodeUsage:            {BadInput, "see consul-join help"},
	CodeUnresolved:       {Unresolved, "check the spelling of the targets, and that their records exist; consul-join resolve --verbose shows each step"},
	CodeAgentUnreachable: {NoAgent, "check that the local Consul agent runs, and that --http-addr names its HTTP API"},
	CodeAgentLeft:        {NoAgent, "restart the Consul agent: once it has left, or its gossip has shut down, it can't join"},
	CodeBug:              {Bug, "this is a fault in consul-join: please report it with this output"},

	CodeAccessDenied:    {Denied, "pass the agent's recovery token (acl.tokens.agent_recovery, or agent_master before Consul 1.11) with --token-file: no other token works until the agent has joined"},
	CodeTLSFailed:       {Denied, "check --ca-file, --client-cert, --client-key and --tls-server-name"},
	CodeMembersFiltered: {Denied, `use the agent's recovery token, or one with node_prefix "" { policy = "read" }, or make a server one of the targets`},

	CodeWrongPool:       {Refused, "give the port of the right pool: the LAN's (usually 8301), or the WAN's (usually 8302) with --wan"},
	CodeWrongDatacenter: {Refused, "correct the targets or the agent's datacenter; to federate datacenters, run --wan on a server"},
	CodeWrongGossipKey:  {Refused, "give both sides the same gossip key; a keyring stored in the data directory (serf/local.keyring) overrides encrypt"},
	CodeNotGossipPort:   {Refused, "give the target's gossip port (usually 8301, or 8302 with --wan), or no port"},
	CodeNameConflict:    {Refused, "give this agent its own node_name, or stop the other one; a dead one's entry clears once the pool marks it failed"},
	CodeNodeIDConflict:  {Refused, "give each agent its own node ID (on a cloned host, delete node-id from the data directory and restart); after a rename the old entry clears in about a minute"},
	CodeWouldMerge:      {Refused, "correct the targets; pass --allow-merge only if the two are meant to become one, which can corrupt the data of both"},
	CodeSplitBrain:      {Refused, "correct the targets, so that they name one cluster"},
	CodeServersPaused:   {Refused, "resume the old servers, or stop them for good; --allow-merge joins regardless, and fuses both clusters if they return"},
	CodeUnconfirmed: {Refused, "run as a user who can read the agent's gossip key and TLS files, " +
		"or pass --gossip-key-file; --require server accepts any alive server as a match"},
	CodeWANUnavailable: {Refused, "run --wan beside a server whose WAN port is on, or leave --wan out"},
}

// ExitCode returns the code that the consul-join command exits with. It also
// sorts reasons into their kinds: 0 is success, 1 not joined, 64 bad input, 68
// unresolved, 69 no agent, 70 a bug, 77 denied and 78 refused.
func (r Code) ExitCode() int { return exitCodes[KindOf(r)] }

// KindOf gives a reason's kind. An unknown reason is a bug.
func KindOf(r Code) Kind { return reasons[r].kind }

// UsualHint gives the next step for a failure that has none of its own.
func UsualHint(r Code) string { return reasons[r].hint }

// RefusedForGood reports whether a reason is a refusal that can't pass by itself.
func RefusedForGood(r Code) bool {
	return KindOf(r) == Refused && r != CodeNameConflict && r != CodeNodeIDConflict && r != CodeServersPaused
}
