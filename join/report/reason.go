package report

import (
	"time"
)

// The reasons: the codes with which a run can end, or which one address can have.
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

// How long a routine event can cause a finding, for [CodeInfo.Passes].
const (
	Moment = time.Second
	// Restart is a moment and the 3 s after which an agent has written its services.
	Restart = 3500 * time.Millisecond
	// Election is for how long Consul itself holds a request while there is no leader.
	Election = 7 * time.Second
)

// codes is the table. It starts with the reasons, and [Define] adds the codes that are only findings.
var codes = []CodeInfo{{
	Code: CodeSplitBrain, Kind: Refused, Severity: SeverityError,
	Causes: "One pool holds several Raft clusters, or the targets lead to several clusters. It names the sides. A " +
		"new agent is refused where its targets lead to two alike.",
	Fix: "correct the targets, so that they name one cluster",
}, {
	Code: CodeNotListed, Kind: NotJoined, Severity: SeverityError, Passes: Moment,
	HiddenBy: []Code{CodeSplitBrain, CodeWrongGossipKey, CodeNameConflict},
	Causes: "The agent lists the cluster, but the cluster lacks the agent, or has it failed, left, or at an old " +
		"address.",
	Fix: "ensure and watch join again until the agent is listed; if that takes over a minute, check " +
		"`serf_lan_allowed_cidrs` on the servers, and that they can reach this agent's advertised address",
}, {
	Code: CodeNameConflict, Kind: Refused, Severity: SeverityError,
	Causes: "This agent's name is alive at another address, as after cloning, or two other members share one. A join " +
		"would shut its gossip down. Or a failed member has an alive one's name in another letter case, which is a " +
		"warning on the other nodes.",
	Fix: "give this agent its own `node_name`, or stop the other one; a dead one's entry clears once the pool " +
		"marks it failed",
}, {
	Code: CodeNodeIDConflict, Kind: Refused, Severity: SeverityError,
	Causes: "Two names share a node ID, as after cloning or renaming a host.",
	Fix: "give each agent its own node ID (on a cloned host, delete `node-id` from the data directory and " +
		"restart); after a rename the old entry clears in about a minute",
}, {
	Code: CodeAgentUnreachable, Kind: NoAgent, Severity: SeverityError,
	Causes: "The local agent is down or frozen, or something else has its port.",
	Fix:    "check that the local Consul agent runs, and that `the Address option` names its HTTP API",
}, {
	Code: CodeAgentLeft, Kind: NoAgent, Severity: SeverityError,
	HiddenBy: []Code{CodeNameConflict},
	Causes:   "The agent has left, or its gossip has shut down.",
	Fix:      "restart the Consul agent: once it has left, or its gossip has shut down, it can't join",
}, {
	Code: CodeAccessDenied, Kind: Denied, Severity: SeverityError,
	Causes: "The agent refused the token, or its socket's permissions refuse this user.",
	Fix: "pass the agent's recovery token (`acl.tokens.agent_recovery`, or `agent_master` before Consul 1.11) " +
		"with `the TokenFile option`: no other token works until the agent has joined",
}, {
	Code: CodeTLSFailed, Kind: Denied, Severity: SeverityError,
	Causes: "The API's certificate or ours was not accepted, or HTTP met HTTPS.",
	Fix:    "check `the CAFile option`, `the CertFile option`, `the KeyFile option` and `the ServerName option`",
}, {
	Code: CodeMembersFiltered, Kind: Denied, Severity: SeverityError,
	Causes: "The token hides members, and no target is a Raft peer.",
	Fix: "use the agent's recovery token, or one with `node_prefix \"\" { policy = \"read\" }`, or make a server " +
		"one of the targets",
}, {
	Code: CodeJoinNeeded, Kind: NotJoined, Severity: SeverityError,
	HiddenBy: []Code{CodeSplitBrain, CodeWrongGossipKey},
	Causes:   "A target is joinable, and this command does not join. It is a warning if the agent has servers.",
	Fix:      "run `consul-join ensure` with the same arguments",
}, {
	Code: CodeNotJoined, Kind: NotJoined, Severity: SeverityError,
	HiddenBy: []Code{
		CodeSplitBrain, CodeJoinNeeded, CodeWrongPool, CodeWrongDatacenter, CodeWrongGossipKey, CodeNotGossipPort,
		CodeNameConflict, CodeNodeIDConflict, CodeWouldMerge, CodeServersPaused, CodeUnconfirmed, CodeWANUnavailable,
		CodeUnresolved, CodeNotAllowed, CodeConnectionRefused, CodeNoAnswer, CodeDialFailed,
	},
	Causes: "No target could be joined, or with `the WAN option` no other datacenter is known. With a leader, the list is " +
		"probably stale.",
	Fix: "check that the targets name running Consul agents",
}, {
	Code: CodeNotReady, Kind: NotJoined, Severity: SeverityError,
	Causes: "With `the Ready option`: the agent is joined, but no leader answers through it.",
	Fix:    "run `consul-join doctor`, which tests the way to each server",
}, {
	Code: CodeRequireUnmet, Kind: NotJoined, Severity: SeverityError,
	Causes: "Fewer addresses match than `the Require option` asks for.",
	Fix:    "start the missing agents, take them out of the targets, or lower `the Require option`",
}, {
	Code: CodeUnsure, Kind: NotJoined, Severity: SeverityError,
	Causes: "The agent's cluster may be working without showing it yet.",
	Fix: "try again in a few seconds; if it lasts, check that the servers run and that their RPC port (8300/tcp) " +
		"is open",
}, {
	Code: CodeWrongPool, Kind: Refused, Severity: SeverityError,
	Causes: "A LAN target is on the WAN port, or the reverse.",
	Fix:    "give the port of the right pool: the LAN's (usually 8301), or the WAN's (usually 8302) with `the WAN option`",
}, {
	Code: CodeWrongDatacenter, Kind: Refused, Severity: SeverityError,
	Causes: "The target is in another datacenter.",
	Fix:    "correct the targets or the agent's datacenter; to federate datacenters, run `the WAN option` on a server",
}, {
	Code: CodeWrongGossipKey, Kind: Refused, Severity: SeverityError,
	Causes: "The keys differ, as after a missed rotation, or only one side has one.",
	Fix: "give both sides the same gossip key; a keyring stored in the data directory (`serf/local.keyring`) " +
		"overrides encrypt",
}, {
	Code: CodeNotGossipPort, Kind: Refused, Severity: SeverityError,
	Causes: "Something other than Consul's gossip answers, often its HTTP API.",
	Fix:    "give the target's gossip port (usually 8301, or 8302 with `the WAN option`), or no port",
}, {
	Code: CodeWouldMerge, Kind: Refused, Severity: SeverityError,
	HiddenBy: []Code{CodeSplitBrain},
	Causes: "The agent is in a working cluster, and the target is another, or is a server that has left it and " +
		"must rejoin from its own side.",
	Fix: "correct the targets; pass `the AllowMerge option` only if the two are meant to become one, which can corrupt " +
		"the data of both",
}, {
	Code: CodeServersPaused, Kind: Refused, Severity: SeverityError,
	Causes: "The target is another cluster, and the agent's failed servers may return.",
	Fix: "resume the old servers, or stop them for good; `the AllowMerge option` joins regardless, and fuses both " +
		"clusters if they return",
}, {
	Code: CodeUnconfirmed, Kind: Refused, Severity: SeverityWarning,
	Causes: "It can't be told whether two pools are one cluster, so no join is made.",
	Fix: "run as a user who can read the agent's gossip key and TLS files, or pass `the GossipKeyFile option`; " +
		"`the RequireServer option` accepts any alive server as a match",
}, {
	Code: CodeWANUnavailable, Kind: Refused, Severity: SeverityError,
	Causes: "`the WAN option` on a client, or on a server without a WAN port.",
	Fix:    "run `the WAN option` beside a server whose WAN port is on, or leave `the WAN option` out",
}, {
	Code: CodeUnresolved, Kind: Unresolved, Severity: SeverityWarning,
	Causes: "A target gave no address. It is an error where the agent has nowhere else to turn.",
	Fix: "check the spelling of the targets, and that their records exist; `consul-join resolve --verbose` shows " +
		"each step",
}, {
	Code: CodeConnectionRefused, Kind: NotJoined, Severity: SeverityWarning, Passes: Restart,
	Causes: "The host is up, and nothing listens on that port. It is an error where the agent has nowhere else to " +
		"turn.",
	Fix: "start Consul there, or correct the port; if it runs, its `bind_addr` may be another address",
}, {
	Code: CodeNoAnswer, Kind: NotJoined, Severity: SeverityWarning,
	Causes: "The dial timed out. It is an error where the agent has nowhere else to turn.",
	Fix:    "check the host, and open the gossip port for TCP and UDP",
}, {
	Code: CodeDialFailed, Kind: NotJoined, Severity: SeverityWarning,
	Causes: "The dial failed another way, such as with no route. It is an error where the agent has nowhere else " +
		"to turn.",
	Fix: "check the network",
}, {
	Code: CodeNotAllowed, Kind: NotJoined, Severity: SeverityWarning,
	Causes: "The address is outside `the Allow option`. It is an error where the agent has nowhere else to turn.",
	Fix:    "correct the target, or widen the networks",
}, {
	Code: CodeJoinFailed, Kind: NotJoined,
	Causes: "It accepts connections, but the agent's join failed.",
	Fix:    "a reset means the RPC port, or a proxy with nothing behind it",
}, {
	Code: CodeStale, Kind: NotJoined,
	Causes: "The address is from an earlier answer, so it is not joined.",
	Fix:    "mend the target's DNS, file or program",
}, {
	Code: CodeJoined, Kind: Success,
	Causes: "The agent is in the targets' pool.",
}, {
	Code: CodeAloneAllowed, Kind: Success,
	Causes: "It is alone and a target itself, with `the AllowAlone option`. The other servers have yet to start.",
}, {
	Code: CodeResolved, Kind: Success,
	Causes: "`resolve` found addresses.",
}, {
	Code: CodeConditionMet, Kind: Success,
	Causes: "What `wait` waited for holds.",
}, {
	Code: CodeConditionUnmet, Kind: NotJoined,
	Causes: "`wait` ran out of time.",
	Fix:    "start what is missing, or ask `consul-join explain` why this agent does not see it",
}, {
	Code: CodeInterrupted, Kind: NotJoined,
	Causes: "A signal stopped the command, which exits 128 plus the signal.",
	Fix:    "run it again",
}, {
	Code: CodeUsage, Kind: BadInput,
	Causes: "A bad command, flag, target or file, or no targets at all.",
	Fix:    "see `consul-join help`",
}, {
	Code: CodeBug, Kind: Bug,
	Causes: "consul-join recovered from a panic.",
	Fix:    "this is a fault in consul-join: please report it with this output",
}}
