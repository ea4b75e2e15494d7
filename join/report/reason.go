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
	Causes: "One gossip pool holds several Raft clusters, or the targets lead to several clusters. The message " +
		"lists the servers of each. A new agent's join is refused if as many of its targets lead to one cluster as " +
		"to another.",
	Fix: "correct the targets, so that they name one cluster",
}, {
	Code: CodeNotListed, Kind: NotJoined, Severity: SeverityError, Passes: Moment,
	HiddenBy: []Code{CodeSplitBrain, CodeWrongGossipKey, CodeNameConflict},
	Causes: "The agent sees the cluster's members, but they do not list the agent, or list it as failed, as left, " +
		"or at an old address.",
	Fix: "run `consul-join ensure`, which joins again until the agent is listed (`watch` does so by itself). If " +
		"that takes over a minute, check `serf_lan_allowed_cidrs` on the servers, " +
		"and that they can reach this agent's advertised address",
}, {
	Code: CodeNameConflict, Kind: Refused, Severity: SeverityError,
	Causes: "An alive member at another address has this agent's node name, as after cloning a host, and a join " +
		"would shut this agent's gossip down. Or two other members share a name. Or a failed member's name differs " +
		"from an alive one's only in letter case, which is a warning on the other nodes.",
	Fix: "give this agent its own `node_name`, and restart it. If it is meant to replace the other agent, stop " +
		"that one instead, and wait until Consul marks it failed",
}, {
	Code: CodeNodeIDConflict, Kind: Refused, Severity: SeverityError,
	Causes: "Two names share a node ID, as after cloning or renaming a host.",
	Fix: "if one host is a clone of the other, give the clone its own node ID: stop its agent, delete " +
		"`node-id` from its data directory, and start it again. If one agent was only renamed, wait: its old " +
		"entry clears in about a minute",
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
	Causes: "The agent refused the token, or this user may not open the agent's Unix socket.",
	Fix: "pass the agent's recovery token (`acl.tokens.agent_recovery`, or `agent_master` before Consul 1.11) " +
		"with `the TokenFile option`. If the agent has none, set one in its configuration, and restart it. " +
		"An ordinary token with the missing right works too, but only once the agent has joined",
}, {
	Code: CodeTLSFailed, Kind: Denied, Severity: SeverityError,
	Causes: "consul-join did not accept the certificate of the agent's API, " +
		"or the agent did not accept consul-join's, or one uses HTTP and the other HTTPS.",
	Fix: "check `the CAFile option`, `the CertFile option`, `the KeyFile option` and `the ServerName option`",
}, {
	Code: CodeMembersFiltered, Kind: Denied, Severity: SeverityError,
	Causes: "ACLs hide members from this token, and no target is a Raft peer, so the join can't be verified.",
	Fix: "use the agent's recovery token, or one with `node_prefix \"\" { policy = \"read\" }`, or make a server " +
		"one of the targets",
}, {
	Code: CodeJoinNeeded, Kind: NotJoined, Severity: SeverityError,
	HiddenBy: []Code{CodeSplitBrain, CodeWrongGossipKey},
	Causes: "The agent is not joined to a target that it could join, and this command never joins. " +
		"It is a warning if the agent already has servers.",
	Fix: "run `consul-join ensure` with the same arguments",
}, {
	Code: CodeNotJoined, Kind: NotJoined, Severity: SeverityError,
	HiddenBy: []Code{
		CodeSplitBrain, CodeJoinNeeded, CodeWrongPool, CodeWrongDatacenter, CodeWrongGossipKey, CodeNotGossipPort,
		CodeNameConflict, CodeNodeIDConflict, CodeWouldMerge, CodeServersPaused, CodeUnconfirmed, CodeWANUnavailable,
		CodeUnresolved, CodeNotAllowed, CodeConnectionRefused, CodeNoAnswer, CodeDialFailed,
	},
	Causes: "No target could be joined, or with `the WAN option` no other datacenter is known. " +
		"If the agent has a leader, the targets are probably out of date.",
	Fix: "check that the targets name running Consul agents",
}, {
	Code: CodeNotReady, Kind: NotJoined, Severity: SeverityError,
	Causes: "With `the Ready option`: the agent is joined, but can't reach a leader.",
	Fix:    "run `consul-join doctor`, which tests the connection to each server",
}, {
	Code: CodeRequireUnmet, Kind: NotJoined, Severity: SeverityError,
	Causes: "The agent is joined to fewer of the targets' addresses than `the Require option` asks for.",
	Fix: "start the missing agents. If they are gone for good, take them out of the targets, or lower " +
		"`the Require option`",
}, {
	Code: CodeUnsure, Kind: NotJoined, Severity: SeverityError,
	Causes: "It is not yet clear whether the agent already belongs to a working cluster, so the join is put off.",
	Fix: "try again in a few seconds; if it lasts, check that the servers run and that their RPC port (8300/tcp) " +
		"is open",
}, {
	Code: CodeWrongPool, Kind: Refused, Severity: SeverityError,
	Causes: "A LAN target is on the WAN port, or the reverse.",
	Fix: "the port must fit the pool: use the WAN gossip port (usually 8302) with `the WAN option`, " +
		"and the LAN gossip port (usually 8301) without it",
}, {
	Code: CodeWrongDatacenter, Kind: Refused, Severity: SeverityError,
	Causes: "The target is in another datacenter.",
	Fix: "correct the targets; or, if the agent belongs in their datacenter, correct `datacenter` in its " +
		"configuration. To federate two datacenters, run `consul-join ensure` with `the WAN option` on a server",
}, {
	Code: CodeWrongGossipKey, Kind: Refused, Severity: SeverityError,
	Causes: "The agent and the target have different gossip keys, as after a missed key rotation, " +
		"or only one of them has a key.",
	Fix: "give this agent and the target the same gossip key; a keyring stored in the data directory " +
		"(`serf/local.keyring`) overrides the setting `encrypt`",
}, {
	Code: CodeNotGossipPort, Kind: Refused, Severity: SeverityError,
	Causes: "Something other than Consul's gossip answers, often its HTTP API.",
	Fix:    "give the target's gossip port (usually 8301, or 8302 with `the WAN option`), or no port",
}, {
	Code: CodeWouldMerge, Kind: Refused, Severity: SeverityError,
	HiddenBy: []Code{CodeSplitBrain},
	Causes: "The agent belongs to one cluster and the target to another, so a join would merge them. " +
		"Or the target is a server that has left this cluster, and the join must be run on that server.",
	Fix: "correct the targets; pass `the AllowMerge option` only if the two are meant to become one, which can corrupt " +
		"the data of both",
}, {
	Code: CodeServersPaused, Kind: Refused, Severity: SeverityError,
	Causes: "The target is another cluster. The agent's own servers have failed, but still accept connections, " +
		"so they may only be paused.",
	Fix: "resume the old servers, or stop them for good; `the AllowMerge option` joins anyway, " +
		"which merges the two clusters if the old servers return",
}, {
	Code: CodeUnconfirmed, Kind: Refused, Severity: SeverityWarning,
	Causes: "It is not known whether the agent and the target belong to the same cluster, so no join is made.",
	Fix: "run as a user who can read the agent's gossip key and TLS files, or give the key that the cluster uses now " +
		"with `the GossipKeyFile option`. If any cluster with an alive server will do, pass `the RequireServer option`",
}, {
	Code: CodeWANUnavailable, Kind: Refused, Severity: SeverityError,
	Causes: "`the WAN option` was given on a client, or on a server without a WAN port.",
	Fix:    "use `the WAN option` only on a server that has a WAN gossip port",
}, {
	Code: CodeUnresolved, Kind: Unresolved, Severity: SeverityWarning,
	Causes: "A target gave no address. It is an error if the agent has no server and no other target answers.",
	Fix: "check that the DNS server answers, that the targets are spelt right, and that their records exist; " +
		"`consul-join resolve --verbose` shows each step",
}, {
	Code: CodeConnectionRefused, Kind: NotJoined, Severity: SeverityWarning, Passes: Restart,
	Causes: "The host is up, and nothing listens on that port. It is an error if the agent has no server and no " +
		"other target answers.",
	Fix: "start Consul there, or correct the port; if it runs, its `bind_addr` may be another address",
}, {
	Code: CodeNoAnswer, Kind: NotJoined, Severity: SeverityWarning,
	Causes: "The connection timed out. It is an error if the agent has no server and no other target answers.",
	Fix:    "check the host, and open the gossip port for TCP and UDP",
}, {
	Code: CodeDialFailed, Kind: NotJoined, Severity: SeverityWarning,
	Causes: "The connection failed for another reason, such as no route to the host. " +
		"It is an error if the agent has no server and no other target answers.",
	Fix: "check the network and the routes between this host and that address",
}, {
	Code: CodeNotAllowed, Kind: NotJoined, Severity: SeverityWarning,
	Causes: "The address is outside `the Allow option`. It is an error if the agent has no server and no other " +
		"target answers.",
	Fix: "correct the target, or add its network to `the Allow option`",
}, {
	Code: CodeJoinFailed, Kind: NotJoined,
	Causes: "The address accepts connections, but the agent's join failed.",
	Fix: "check that the target is a gossip port (usually 8301); a reset connection often means the RPC port, " +
		"or a proxy with nothing behind it",
}, {
	Code: CodeStale, Kind: NotJoined,
	Causes: "The target no longer resolves. This address is from an earlier look-up, so it is not joined.",
	Fix:    "fix the target's DNS record, file or program",
}, {
	Code: CodeJoined, Kind: Success,
	Causes: "The agent is in the gossip pool that its targets lead to.",
}, {
	Code: CodeAloneAllowed, Kind: Success,
	Causes: "The agent is alone and is one of the targets itself, which `the AllowAlone option` accepts. " +
		"The other servers have yet to start.",
}, {
	Code: CodeResolved, Kind: Success,
	Causes: "`resolve` found addresses.",
}, {
	Code: CodeConditionMet, Kind: Success,
	Causes: "The condition that `wait` waited for is met.",
}, {
	Code: CodeConditionUnmet, Kind: NotJoined,
	Causes: "`wait` ran out of time.",
	Fix:    "start what is missing; if it does run, `consul-join doctor` on that node says what is wrong",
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
