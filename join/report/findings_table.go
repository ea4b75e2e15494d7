package report

import "slices"

func init() {
	for _, row := range []CodeInfo{{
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
		Steps: []Step{{
			Text: "Make sure that the missing servers are off, and never start with their data again. " +
				"Recovery loses the writes that no survivor has, even acknowledged ones.",
		}, {
			Text:     "On a survivor, name each missing server and save the file. Stop if this fails: doctor says why.",
			Verbatim: "consul-join doctor --gone NODE --json | jq -e '.findings[].peers_json // empty' >peers.json",
		}, {
			Text: "Stop every server, and make a copy of each survivor's data directory.",
		}, {
			Text:     "Put that file on each server that it lists:",
			Verbatim: "install -m 644 peers.json DATA_DIR/raft/peers.json",
		}, {
			Text:     "Start those servers. On each, see that it has met the others and caught up:",
			Verbatim: "consul-join ensure TARGET && consul-join wait --caught-up",
		}, {
			Text: "Add empty servers until there are enough.",
		}},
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
	}} {
		Define(row)
	}
}
