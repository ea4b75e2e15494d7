package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// The codes of this check.
var (
	CodeRPCUnreachable = report.Define(report.CodeInfo{
		Code: "rpc_unreachable", Severity: report.SeverityError, Passes: report.Restart,
		HiddenBy: []report.Code{CodeAdvertiseUnreachable},
		Causes: "A server's RPC port can't be reached, or no server of another datacenter can. " +
			"It is a warning while the datacenter's other servers still answer.",
		Fix: "Start the server, or open its RPC port (8300/tcp).",
	})
	CodeRPCTLS = report.Define(report.CodeInfo{
		Code: "rpc_tls", Severity: report.SeverityError, Passes: report.Moment,
		Causes: "The TLS handshake on a server's RPC port fails. The cause may be another CA, " +
			"an expired certificate, a wrong name or key usage, or TLS that is on at only one end.",
		Fix: "Change the setting or the certificate that the message names, and reload.",
	})
	CodeRateLimited = report.Define(report.CodeInfo{
		Code: "rate_limited", Severity: report.SeverityError,
		Causes: "The agent or a server rejects requests because there are too many.",
		Fix:    "Raise the setting under `limits` that the message names, or find what makes the requests.",
	})
)

const checkRPC = "rpc"

// checkRPC says whether the servers' RPC port serves this host, and the agent.
func (c *Cluster) checkRPC() Result {
	findings := slices.Concat(rpcFindings(c.Answers, c.rpcSeverity()), c.cannotCallThisServer())
	failure := c.StatusFailure
	isRaftsFault := failure.Cause == cluster.CallHadNoLeader ||
		len(c.raftViews()) > 0 && !c.leader().IsValid() && !failedInTLS(failure)
	switch {
	case !failure.Failed(), failure.Cause == cluster.CallTimedOut && len(findings) > 0:
	case hitALimit(failure):
		findings = append(findings, c.rateLimited())
	case isRaftsFault:
	case len(findings) > 0:
		findings[0].Message += "; the agent's own calls fail with: " + failure.Words
	default:
		findings = append(findings, c.agentsOwnFailure())
	}
	if len(findings) > 0 && findings[0].Code == CodeRPCUnreachable && c.isCutOff() {
		findings[0].Message += "; no member answers on its gossip port either, so this host is cut off, " +
			"in one direction or both"
		findings[0].Fix = "check this host's link, routes and firewall, for replies too; " + findings[0].Fix
	}
	reached := withOutcome(c.Answers, cluster.RPCAnswered, cluster.RPCOpen)
	switch {
	case len(findings) > 0:
		return Failed(checkRPC, findings...)
	case len(reached) > 0 && len(reached) == len(c.Answers):
		return Passed(checkRPC, "reached %s", countServers(len(reached)))
	}
	return Skipped(checkRPC, "%s", c.whyNotAsked())
}

// isCutOff is not so where a server is frozen, which still accepts connections.
func (c *Cluster) isCutOff() bool {
	isStalled := func(a cluster.ServerAnswer) bool { return a.Stalled }
	return c.cutOff && len(withOutcome(c.Answers, cluster.RPCUnreachable)) > 0 &&
		!slices.ContainsFunc(c.Answers, isStalled)
}

// rpcSeverity is a warning where the cluster serves without the unreachable servers.
func (c *Cluster) rpcSeverity() report.Severity {
	leader := c.leader()
	// A server's calls must reach the leader. A client's go to any server, which is no help if the leader is frozen.
	for _, a := range withOutcome(c.Answers, cluster.RPCUnreachable) {
		if cluster.RPCAddr(&a.Server) == leader && (c.agentIsServer() || c.StatusFailure.Failed() && a.Stalled) {
			return report.SeverityError
		}
	}
	if leader.IsValid() || len(c.raftViews()) == 0 && len(withOutcome(c.Answers, cluster.RPCOpen)) > 0 {
		return report.SeverityWarning
	}
	return report.SeverityError
}

func (c *Cluster) whyNotAsked() string {
	for _, a := range withOutcome(c.Answers, cluster.RPCUntried, cluster.RPCOpen) {
		if a.Cause != "" {
			return a.Cause
		}
	}
	return "no server was asked"
}

func failedInTLS(f cluster.CallFailure) bool {
	return f.Cause == cluster.CallFailedInTLS || f.Cause == cluster.CallHadBadCertificate
}

func hitALimit(f cluster.CallFailure) bool {
	return f.Cause == cluster.CallHitConnectionLimit || f.Cause == cluster.CallHitRPCRate ||
		f.Cause == cluster.CallHitOtherLimit
}

func (c *Cluster) rateLimited() report.Finding {
	fix := "raise limits.request_limits on the servers, or limits.rpc_rate and limits.rpc_max_burst on this agent"
	switch {
	case c.StatusFailure.Cause == cluster.CallHitConnectionLimit:
		fix = "raise limits.http_max_conns_per_client on this agent"
	case c.StatusFailure.Cause == cluster.CallHitRPCRate || c.Own.LimitsRPC:
		fix = "raise limits.rpc_rate and limits.rpc_max_burst on this agent"
	}
	return NewFinding(CodeRateLimited, cmp.Or(c.Agent, "the agent"),
		"requests through the agent hit a rate or connection limit: "+c.StatusFailure.Words,
		fix+", and run consul reload; or find the program that sends so many requests")
}

// cannotCallThisServer is the other direction: what this server demands, against what the others have to show.
func (c *Cluster) cannotCallThisServer() []report.Finding {
	callers := mapped(cluster.Where(c.Answers, func(a cluster.ServerAnswer) bool {
		return a.Server.Name != c.Agent && len(a.Chain) > 0 && a.Chain[0].NoClientAuth
	}), serverOf)
	if len(callers) == 0 || !c.agentIsServer() || c.Own.TLS == nil || !c.Own.TLS.VerifyIncoming {
		return nil
	}
	return []report.Finding{NewFinding(CodeRPCTLS, Listed(callers, nameOf),
		fmt.Sprintf("%s can't call this server, which has verify_incoming: "+
			"the extended key usage of its certificate lacks clientAuth", Listed(callers, atRPCPort)),
		"give every server a cert_file with both serverAuth and clientAuth, and reload")}
}

func (c *Cluster) agentIsServer() bool {
	return slices.ContainsFunc(c.servers(), func(m cluster.Member) bool { return m.Name == c.Agent })
}

// agentsOwnFailure is for where the agent fails, and no probe did or could.
func (c *Cluster) agentsOwnFailure() report.Finding {
	failure, own := c.StatusFailure, c.Own.TLS
	subject := cmp.Or(Listed(c.servers(), nameOf), "the servers")
	probesWork := len(withOutcome(c.Answers, cluster.RPCAnswered)) > 0
	if !failedInTLS(failure) && !c.serversWithTLSHangUp() {
		fix := "check that the servers' RPC port (usually 8300/tcp) is open to the agent, " +
			"and that the agent's TLS settings match theirs"
		if !c.probed {
			fix += "; consul-join doctor tests each server"
		} else if probesWork {
			fix = "the servers answer this host, so run consul-join doctor on each of them, " +
				"which finds a full disk or a closed port between them"
		}
		return NewFinding(CodeRPCUnreachable, subject, "the agent's calls to the servers fail: "+failure.Words, fix)
	}
	what, fix := "fail with a TLS error", tlsFix(failure.Words)
	if !failedInTLS(failure) && !c.probed {
		what = "are cut off, as happens when a server stops or rejects the agent's TLS"
	}
	switch {
	case own != nil && !own.VerifyOutgoing && !own.Auto:
		fix = tlsFaultFixes[cluster.TLSDemanded]
	case probesWork:
		fix = "the agent's TLS files work, so it must still be using older ones: run consul reload, or restart it"
	case own != nil && !own.HasCertificate && !own.Auto && failure.Cause != cluster.CallHadBadCertificate:
		fix = tlsFaultFixes[cluster.TLSNoCertificate]
	}
	return NewFinding(CodeRPCTLS, subject, "the agent's calls to the servers "+what+": "+failure.Words, fix)
}

func (c *Cluster) serversWithTLSHangUp() bool {
	servers := c.servers()
	if c.Status != nil || !slices.ContainsFunc(servers, func(m cluster.Member) bool { return m.UseTLS }) {
		return false
	}
	// A newer agent repeats a call that a server has hung up on, for longer than anyone waits for its error.
	allUp := c.serversAwake && len(withOutcome(c.Answers, cluster.RPCOpen, cluster.RPCAnswered)) == len(servers)
	return c.StatusFailure.Cause == cluster.CallWasHungUp || c.StatusFailure.Cause == cluster.CallTimedOut && allUp
}

// rpcFindings makes one finding for each cause, however many servers it hits.
func rpcFindings(answers []cluster.ServerAnswer, unreachable report.Severity) (findings []report.Finding) {
	failures := withOutcome(answers, cluster.RPCUnreachable, cluster.RPCFailedTLS)
	for len(failures) > 0 {
		first := failures[0]
		isAlike := func(a cluster.ServerAnswer) bool { return a.Outcome == first.Outcome && a.Cause == first.Cause }
		servers := mapped(cluster.Where(failures, isAlike), serverOf)
		failures = slices.DeleteFunc(failures, isAlike)

		f := NewFinding(CodeRPCTLS, Listed(servers, nameOf),
			fmt.Sprintf("RPC to %s fails with a TLS error: %s", Listed(servers, atRPCPort), first.Cause),
			cmp.Or(tlsFaultFixes[first.TLS], tlsFix(first.Cause)))
		if first.Outcome == cluster.RPCUnreachable {
			f.Code, f.Severity = CodeRPCUnreachable, unreachable
			f.Message = fmt.Sprintf("the RPC port of %s can't be reached: %s", Listed(servers, atRPCPort), first.Cause)
			f.Fix = unreachableFix(first)
		}
		findings = append(findings, f)
	}
	return findings
}

func unreachableFix(answer cluster.ServerAnswer) string {
	port := cluster.RPCAddr(&answer.Server).Port()
	switch {
	case answer.Refused:
		return fmt.Sprintf("check that Consul still runs at that address; if it does, a firewall rejects %d/tcp from this "+
			"host", port)
	case answer.Stalled:
		return "the port is open, so check that the server is not paused, or short of CPU or disk"
	}
	return fmt.Sprintf("open %d/tcp from this host to the servers, and check that they run; "+
		"a server that closes the connection may have reached its limits.rpc_max_conns_per_client", port)
}

var tlsFaultFixes = map[cluster.TLSFault]string{
	cluster.TLSDemanded: "set verify_outgoing = true on this agent (from Consul 1.12, in tls.defaults), " +
		"with ca_file, cert_file and key_file or with auto_encrypt, and restart it",
	cluster.TLSNotOffered: "give the server ca_file, cert_file and key_file, or turn off verify_outgoing and " +
		"verify_server_hostname on this agent",
	cluster.TLSNoCertificate: "the server has verify_incoming, but this agent has no certificate: " +
		"give it cert_file and key_file, or auto_encrypt.tls",
	cluster.TLSNoClientAuth: "the server rejected this agent's certificate, whose extended key usage lacks " +
		"clientAuth: give the agent a cert_file that has it, and run consul reload",
	cluster.TLSExpired: "the server rejected this agent's certificate, which has expired: renew cert_file, " +
		"and run consul reload",
}

// tlsFix goes by the words of Go's TLS, which are Consul's too.
func tlsFix(cause string) string {
	switch {
	case mentions(cause, "protocol version", "handshake failure"):
		return "make tls_min_version and tls_cipher_suites agree here and on the servers"
	case mentions(cause, "remote error"):
		return "the server rejected this agent's certificate: give the agent a cert_file that the servers' CA has " +
			"signed and that has not expired, with any intermediate CA appended, and run consul reload"
	case mentions(cause, "expired"):
		return "renew the certificate and run consul reload where it is used; if its dates are right, set this host's clock"
	case mentions(cause, "unknown authority"):
		return "set this agent's ca_file to the CA that signed the servers' certificates"
	case mentions(cause, "key usage"):
		return "give the server a cert_file whose extended key usage has both serverAuth and clientAuth"
	case mentions(cause, "certificate is valid for", "not valid for any", "common name"):
		return "give the server a certificate with server.DATACENTER.DOMAIN among its alternative names, " +
			"which verify_server_hostname needs; consul tls cert create -server -dc DATACENTER makes one"
	}
	return "compare ca_file, cert_file, verify_outgoing and verify_incoming here and on the servers, " +
		`and search the servers' logs for "tls:"`
}

// mentions is for the words of Consul and of the system.
func mentions(words string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(strings.ToLower(words), part) })
}

func withOutcome(answers []cluster.ServerAnswer, outcomes ...cluster.RPCOutcome) []cluster.ServerAnswer {
	return cluster.Where(answers, func(a cluster.ServerAnswer) bool { return slices.Contains(outcomes, a.Outcome) })
}
