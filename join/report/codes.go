package report

import (
	"slices"
	"time"
)

// CodeInfo is a row of the table of findings. Its text is Markdown, for the manual and for help.
type CodeInfo struct {
	Code Code
	// Severity is the usual one, and Causes says when it differs. It is empty for a reason that is no finding.
	Severity Severity
	// HiddenBy are the causes of which this is only a symptom, if they are at least as grave.
	HiddenBy []Code
	// HiddenBySame are causes that hide it only where they have its subject.
	HiddenBySame []Code
	// Passes is for how long a routine event, such as a restart, can cause it. It is looked at again until then.
	Passes      time.Duration
	Causes, Fix string
}

// Codes gives the table: every finding and every reason, in the manual's order.
func Codes() []CodeInfo { return slices.Clone(codes) }

// Describe gives a code's row, which is zero for an unknown code.
func Describe(code Code) CodeInfo {
	if i := slices.IndexFunc(codes, func(row CodeInfo) bool { return row.Code == code }); i >= 0 {
		return codes[i]
	}
	return CodeInfo{}
}

// Hides reports whether f is the cause of another finding, which then need not be shown.
func (f Finding) Hides(symptom Finding) bool {
	row := Describe(symptom.Code)
	return (f.Severity == SeverityError || symptom.Severity != SeverityError) &&
		(slices.Contains(row.HiddenBy, f.Code) || f.Subject == symptom.Subject && slices.Contains(row.HiddenBySame, f.Code))
}

// keptOut has the causes that leave an agent alone, and leftOut those for which the cluster does not count it.
var (
	keptOut = []Code{
		CodeSplitBrain, CodeAdvertiseUnreachable, CodeNotMet, CodeJoinNeeded, CodeWrongPool,
		CodeWrongDatacenter, CodeWrongGossipKey, CodeNotGossipPort, CodeNameConflict,
		CodeNodeIDConflict, CodeWouldMerge, CodeServersPaused, CodeUnconfirmed,
		CodeWANUnavailable,
	}
	deadTargets = []Code{
		CodeUnresolved, CodeNotAllowed, CodeConnectionRefused, CodeNoAnswer,
		CodeDialFailed,
	}
	leftOut = []Code{CodeSplitBrain, CodeAdvertiseUnreachable, CodeWrongGossipKey, CodeNameConflict}
)

// A restart takes a moment, and an agent writes its services up to 3 s later. Consul holds a request for 7 s
// of an election.
const (
	moment   = time.Second
	restart  = 3500 * time.Millisecond
	election = 7 * time.Second
)

var codes = []CodeInfo{{
	Code: CodeUDPBlocked, Severity: SeverityWarning, Passes: moment,
	Causes: "Gossip's TCP works and its UDP doesn't, in the direction that the message names. Members stay alive and " +
		"news arrives late. Consul logs \"Was able to connect\".",
	Fix: "Open the gossip port for UDP both ways. A container must publish it for UDP too.",
}, {
	Code: CodeTCPBlocked, Severity: SeverityWarning, Passes: restart,
	Causes: "Gossip's UDP works and its TCP, which joins need, doesn't.",
	Fix:    "Open the gossip port for TCP.",
}, {
	Code: CodeLargePacketsLost, Severity: SeverityWarning,
	Causes: "Small pings return and full-sized ones don't, as in a tunnel with a small MTU.",
	Fix:    "Raise the path's MTU, or let fragments through.",
}, {
	Code: CodeMemberUnreachable, Severity: SeverityWarning, Passes: restart,
	HiddenBy:     []Code{CodeWrongGossipKey, CodeAdvertiseUnreachable},
	HiddenBySame: []Code{CodeRPCUnreachable},
	Causes:       "A member that is listed alive answers nothing, or one server can't reach another.",
	Fix:          "If it lasts, open the gossip port to it for TCP and UDP.",
}, {
	Code: CodeAdvertiseUnreachable, Severity: SeverityError,
	HiddenBy: []Code{CodeNameConflict},
	Causes: "Members can't reach the address or port that this agent advertises, so it flaps. Or a target leads to " +
		"servers whose advertised addresses this host can't reach. It is a warning for a lone agent that is bound to " +
		"loopback, as under `-dev`, and advertises another address.",
	Fix: "Set `advertise_addr` to an address that the others reach, and take `bind_addr` off loopback. A container " +
		"must publish its gossip port under the same number.",
}, {
	Code: CodeRPCUnreachable, Severity: SeverityError, Passes: restart,
	HiddenBy: []Code{CodeAdvertiseUnreachable},
	Causes: "A server's RPC port can't be reached, or no server of another datacenter can. It is a warning while " +
		"other servers of that datacenter serve.",
	Fix: "Start the server, or open its RPC port (8300/tcp).",
}, {
	Code: CodeRPCTLS, Severity: SeverityError, Passes: moment,
	Causes: "RPC fails in TLS: another CA, an expired certificate, a wrong name or key usage, or TLS on one side " +
		"only.",
	Fix: "Change the setting or the certificate that the message names, and reload.",
}, {
	Code: CodeRateLimited, Severity: SeverityError,
	Causes: "The agent or a server turns requests down because there are too many.",
	Fix:    "Raise the setting under `limits` that the message names, or find what makes the requests.",
}, {
	Code: CodeCertificateExpiring, Severity: SeverityWarning,
	HiddenBy: []Code{CodeRPCTLS},
	Causes:   "A certificate expires within 14 days. Those that Consul renews by itself don't count.",
	Fix:      "Renew it, and run `consul reload`.",
}, {
	Code: CodeNoServers, Severity: SeverityError,
	HiddenBy: slices.Concat(keptOut, deadTargets),
	Causes:   "The pool has no alive server: they failed or were replaced, or the agent has joined only clients.",
	Fix:      "Start the servers, or run `ensure` with the new ones.",
}, {
	Code: CodeAwaitingServers, Severity: SeverityError,
	HiddenBy: keptOut,
	Causes:   "A new cluster has fewer voters than `bootstrap_expect`.",
	Fix:      "Start and join the rest, or lower `bootstrap_expect`.",
}, {
	Code: CodeBootstrapConflict, Severity: SeverityError,
	HiddenBy: []Code{CodeJoinNeeded},
	Causes:   "The servers' `bootstrap_expect` differ, or none is set to bootstrap.",
	Fix:      "Give every server the same `bootstrap_expect`.",
}, {
	Code: CodeNotMet, Severity: SeverityError,
	Causes: "One cluster's servers have yet to meet, as after they all came back at new addresses.",
	Fix:    "Run `ensure` on each server. Leave the data alone.",
}, {
	Code: CodeQuorumLost, Severity: SeverityError,
	HiddenBy: []Code{CodeWrongGossipKey, CodeJoinNeeded, CodeNotMet},
	Causes:   "Half of the voters or more are gone. New servers can't take their place without a leader.",
	Fix:      "Start the missing servers with their data. If they are gone for good, recover with `raft/peers.json`.",
}, {
	Code: CodeNoLeader, Severity: SeverityError, Passes: election,
	HiddenBy: []Code{CodeAdvertiseUnreachable, CodePoolPartitioned, CodeNotMet},
	Causes:   "Enough servers are alive and there is no leader, or this server does not hear from it.",
	Fix:      "An election takes seconds. If it lasts, run `doctor` on each server.",
}, {
	Code: CodeNoRedundancy, Severity: SeverityWarning, Passes: restart,
	HiddenBy: []Code{CodeSplitBrain, CodePoolPartitioned, CodeServerNotInRaft, CodeStaleRaftAddress},
	Causes:   "`bootstrap_expect` is 3 or more, and the loss of one more voter would be an outage.",
	Fix:      "Bring the missing server back, or add a new one.",
}, {
	Code: CodeSplitBrain, Severity: SeverityError,
	Causes: "One pool holds several Raft clusters, or the targets lead to several clusters. It names the sides. " +
		"A new agent is refused where its targets lead to two alike.",
	Fix: "If they are meant to be apart, correct the targets. Otherwise follow the finding's fix: joining them as " +
		"they are can corrupt both.",
}, {
	Code: CodePoolPartitioned, Severity: SeverityError,
	Causes: "From `survey`: one cluster's gossip is cut in parts that do not hear each other.",
	Fix:    "Mend the network, and leave the data alone.",
}, {
	Code: CodeServerNotInRaft, Severity: SeverityWarning, Passes: restart,
	HiddenBy: []Code{CodeAdvertiseUnreachable, CodeNotListed, CodePoolPartitioned, CodeStaleRaftAddress},
	Causes:   "The leader has not made an alive server a Raft peer. It is an error on that server.",
	Fix:      "If it lasts, read the leader's log, and check that it reaches that server's RPC port.",
}, {
	Code: CodeStaleRaftAddress, Severity: SeverityError, Passes: election,
	HiddenBy: []Code{CodePoolPartitioned},
	Causes: "Raft has servers at their old addresses, and one of those is now another server's, so that leaders " +
		"come and go.",
	Fix: "Give each server its old address, or one that no other has had.",
}, {
	Code: CodeNotListed, Severity: SeverityError, Passes: moment,
	HiddenBy: leftOut,
	Causes: "The agent lists the cluster, but the cluster lacks the agent, or has it failed, left, or at an old " +
		"address.",
	Fix: "Run `ensure`. After a change of IP it takes up to 30 s. If it lasts, check `serf_lan_allowed_cidrs` on " +
		"the servers.",
}, {
	Code: CodeNameConflict, Severity: SeverityError,
	Causes: "This agent's name is alive at another address, as after cloning, or two other members share one. A join " +
		"would shut its gossip down.",
	Fix: "Change `node_name`, or stop the other agent.",
}, {
	Code: CodeNodeIDConflict, Severity: SeverityError,
	Causes: "Two names share a node ID, as after cloning or renaming a host.",
	Fix:    "Delete `node-id` from the clone's data directory. After a rename, wait about 40 s.",
}, {
	Code: CodeNodeIDMismatch, Severity: SeverityError,
	HiddenBy: leftOut,
	Causes:   "The catalog has this name under another ID, as after re-imaging a host, and refuses its services.",
	Fix:      "Put the old ID back, or stop the agent and run `consul force-leave -prune`.",
}, {
	Code: CodeNotRegistered, Severity: SeverityError, Passes: restart,
	HiddenBy: slices.Concat(leftOut, []Code{CodeNotListed, CodeNodeIDMismatch, CodeRateLimited}),
	Causes:   "The catalog lacks this node, or a service or check that the agent holds or has in its files.",
	Fix:      "Mend the token that the message names. After a change to the files, run `consul reload`.",
}, {
	Code: CodeInMaintenance, Severity: SeverityWarning,
	Causes: "The node or a service is in maintenance mode, which outlasts a restart, so DNS leaves it out.",
	Fix:    "Run `consul maint -disable`.",
}, {
	Code: CodeDNSDenied, Severity: SeverityWarning,
	Causes: "The token that DNS uses may read no service, or none of this agent's, so their look-ups are empty.",
	Fix: "Give `acl.tokens.default` (or `acl.tokens.dns`, from Consul 1.17) `node` and `service` read. If nothing " +
		"uses DNS, set `ports.dns = -1`.",
}, {
	Code: CodeDNSFailed, Severity: SeverityError, Passes: moment,
	HiddenBy: []Code{CodeRateLimited},
	Causes:   "The agent has a leader, and its DNS port gives no answer, or an error.",
	Fix:      "Check `ports.dns`, `addresses.dns`, `domain` and this host's firewall.",
}, {
	Code: CodeDNSBypassed, Severity: SeverityWarning,
	Causes: "`/etc/resolv.conf` has a local name server that knows Consul's names, but programs ask another that " +
		"denies them: it comes first, or `options rotate` is set.",
	Fix: "Put the local name server first, and take `rotate` out.",
}, {
	Code: CodeRestartNeeded, Severity: SeverityWarning,
	Causes: "The agent runs with other settings than its files now have, and a reload does not apply those.",
	Fix:    "Restart it, or undo the change.",
}, {
	Code: CodeStaleEncrypt, Severity: SeverityWarning,
	HiddenBy: []Code{CodeWrongGossipKey},
	Causes: "`encrypt` is not in the stored keyring, as after a rotation. The agent is locked out on the day that its " +
		"data directory is emptied.",
	Fix: "Set `encrypt` to the key in use.",
}, {
	Code: CodeTokenCannotRejoin, Severity: SeverityWarning,
	Causes: "The token given to consul-join will not work on the day that the agent has no server.",
	Fix:    "Use the recovery token, `acl.tokens.agent_recovery`.",
}, {
	Code: CodeAgentNotRunning, Severity: SeverityError,
	Causes: "The agent is stopped, or fails to start. The message has the cause where its files, this host or its log " +
		"show one.",
	Fix: "Mend that, and start it.",
}, {
	Code: CodeCannotStart, Severity: SeverityWarning,
	HiddenBy: []Code{CodeAgentNotRunning},
	Causes: "The agent's next start will fail: a damaged file, a directory that it can't write, a full disk, a taken " +
		"port, an address, a certificate, a unit that waits for a join, or files that `consul validate` rejects.",
	Fix: "Mend what the message names.",
}, {
	Code: CodeServerTooOld, Severity: SeverityError,
	Causes: "The server was off for longer than `server_rejoin_age_max`. It runs, but never opens its API.",
	Fix:    "Empty its data directory if its cluster still runs. Otherwise raise the setting.",
}, {
	Code: CodeAwaitingCertificate, Severity: SeverityError,
	Causes: "With `auto_encrypt` or `auto_config`, the API opens only once a server has given the agent a " +
		"certificate.",
	Fix: "Name a server, or mend the finding that comes with this one.",
}, {
	Code: CodeAgentUnreachable, Severity: SeverityError,
	Causes: "The local agent is down or frozen, or something else has its port.",
	Fix:    "Start it, or correct `--http-addr`.",
}, {
	Code: CodeAgentLeft, Severity: SeverityError,
	HiddenBy: []Code{CodeNameConflict},
	Causes:   "The agent has left, or its gossip has shut down.",
	Fix:      "Restart it.",
}, {
	Code: CodeAccessDenied, Severity: SeverityError,
	Causes: "The agent refused the token, or its socket's permissions refuse this user.",
	Fix:    "Use the recovery token, or a user that may open the socket.",
}, {
	Code: CodeTLSFailed, Severity: SeverityError,
	Causes: "The API's certificate or ours was not accepted, or HTTP met HTTPS.",
	Fix:    "Correct the scheme or the TLS flags.",
}, {
	Code: CodeMembersFiltered, Severity: SeverityError,
	Causes: "The token hides members, and no target is a Raft peer.",
	Fix:    "Grant `node_prefix \"\"` read, or make a server a target.",
}, {
	Code: CodeJoinNeeded, Severity: SeverityError,
	HiddenBy: []Code{CodeSplitBrain, CodeWrongGossipKey, CodeAdvertiseUnreachable, CodeNotMet},
	Causes:   "A target is joinable, and this command does not join. It is a warning if the agent has servers.",
	Fix:      "Run `ensure`, and `watch` to keep it so.",
}, {
	Code: CodeNotJoined, Severity: SeverityError,
	HiddenBy: slices.Concat(keptOut, deadTargets),
	Causes: "No target could be joined, or with `--wan` no other datacenter is known. With a leader, the list is " +
		"probably stale.",
	Fix: "See each address's code in `explain`.",
}, {
	Code: CodeNotReady, Severity: SeverityError,
	Causes: "With `--ready`: the agent is joined, but no leader answers through it.",
	Fix:    "Run `doctor`.",
}, {
	Code: CodeRequireUnmet, Severity: SeverityError,
	Causes: "Fewer addresses match than `--require` asks for.",
	Fix:    "Start the missing agents, or correct the targets.",
}, {
	Code: CodeUnsure, Severity: SeverityError,
	Causes: "The agent's cluster may be working without showing it yet.",
	Fix:    "Wait a few seconds. If it lasts, run `doctor`.",
}, {
	Code: CodeWrongPool, Severity: SeverityError,
	Causes: "A LAN target is on the WAN port, or the reverse.",
	Fix:    "Correct the port, or add or drop `--wan`.",
}, {
	Code: CodeWrongDatacenter, Severity: SeverityError,
	Causes: "The target is in another datacenter.",
	Fix:    "Correct the targets. To federate, use `--wan` on a server.",
}, {
	Code: CodeWrongGossipKey, Severity: SeverityError,
	Causes: "The keys differ, as after a missed rotation, or only one side has one.",
	Fix:    "Correct `encrypt`, and remove the stored keyrings in `serf/`, which override it.",
}, {
	Code: CodeNotGossipPort, Severity: SeverityError,
	Causes: "Something other than Consul's gossip answers, often its HTTP API.",
	Fix:    "Give the gossip port, or none.",
}, {
	Code: CodeWouldMerge, Severity: SeverityError,
	HiddenBy: []Code{CodeSplitBrain},
	Causes: "The agent is in a working cluster, and the target is another, or is a server that has left it and must " +
		"rejoin from its own side.",
	Fix: "Correct the targets. `--allow-merge` overrides it, and can corrupt both.",
}, {
	Code: CodeServersPaused, Severity: SeverityError,
	Causes: "The target is another cluster, and the agent's failed servers may return.",
	Fix:    "Resume them, or stop them for good and send `watch` SIGHUP; `run` needs a restart.",
}, {
	Code: CodeUnconfirmed, Severity: SeverityWarning,
	Causes: "It can't be told whether two pools are one cluster, so no join is made.",
	Fix:    "Give what the message says would settle it, such as the gossip key or the agent's certificate.",
}, {
	Code: CodeWANUnavailable, Severity: SeverityError,
	Causes: "`--wan` on a client, or on a server without a WAN port.",
	Fix:    "Run it beside a server.",
}, {
	Code: CodeUnresolved, Severity: SeverityWarning,
	Causes: "A target gave no address. This and the next four are errors where the agent has nowhere else to turn.",
	Fix:    "Try `resolve --verbose`. A name under `.consul` may only work once joined.",
}, {
	Code: CodeConnectionRefused, Severity: SeverityWarning, Passes: restart,
	Causes: "The host is up, and nothing listens on that port.",
	Fix:    "Start Consul there, or correct the port. If it runs, its `bind_addr` may be another address.",
}, {
	Code: CodeNoAnswer, Severity: SeverityWarning,
	Causes: "The dial timed out.",
	Fix:    "Check the host, and open the gossip port for TCP and UDP.",
}, {
	Code: CodeDialFailed, Severity: SeverityWarning,
	Causes: "The dial failed another way, such as with no route.",
	Fix:    "Check the network.",
}, {
	Code: CodeNotAllowed, Severity: SeverityWarning,
	Causes: "The address is outside `--allow-cidr`.",
	Fix:    "Correct the target, or widen the networks.",
}, {
	Code:   CodeJoinFailed,
	Causes: "It accepts connections, but the agent's join failed.",
	Fix:    "A reset means the RPC port, or a proxy with nothing behind it.",
}, {
	Code:   CodeStale,
	Causes: "The address is from an earlier answer, so it is not joined.",
	Fix:    "Mend the target's DNS, file or program.",
}, {
	Code:   CodeJoined,
	Causes: "The agent is in the targets' pool.",
	Fix:    "None.",
}, {
	Code:   CodeAloneAllowed,
	Causes: "It is alone and a target itself, with `--allow-alone`.",
	Fix:    "Start the other servers.",
}, {
	Code:   CodeResolved,
	Causes: "`resolve` found addresses.",
	Fix:    "None.",
}, {
	Code:   CodeConditionMet,
	Causes: "What `wait` waited for holds.",
	Fix:    "None.",
}, {
	Code:   CodeConditionUnmet,
	Causes: "`wait` ran out of time.",
	Fix:    "Start what the message names.",
}, {
	Code:   CodeInterrupted,
	Causes: "A signal stopped the command, which exits 128 plus the signal.",
	Fix:    "Run it again.",
}, {
	Code:   CodeUsage,
	Causes: "A bad command, flag, target or file, or no targets at all.",
	Fix:    "The message names the text at fault.",
}, {
	Code:   CodeBug,
	Causes: "consul-join recovered from a panic.",
	Fix:    "Report it, with the output.",
}}
