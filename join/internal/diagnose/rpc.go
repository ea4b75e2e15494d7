package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

func (p *Pool) rpc() Result {
	findings := slices.Concat(rpcFindings(p.Answers, p.rpcSeverity()), p.cannotCallThisServer())
	switch {
	case p.StatusError == "", p.StatusError == cluster.NoAnswerInTime && len(findings) > 0:
	case p.isLimited():
		findings = append(findings, p.rateLimited())
	// Raft's fault
	case p.toldNoLeader(), len(p.views()) > 0 && !p.leader().IsValid() && !mentions(p.StatusError, "x509", "tls:"):
	case len(findings) > 0:
		findings[0].Message += "; the agent's own calls fail with: " + p.StatusError
	default:
		findings = append(findings, p.agentsOwnFailure())
	}
	if p.CutOff && len(findings) > 0 && findings[0].Code == report.CodeRPCUnreachable &&
		len(with(p.Answers, cluster.RPCUnreachable)) > 0 &&
		!slices.ContainsFunc(p.Answers, func(a cluster.ServerAnswer) bool { return a.Stalled }) {
		findings[0].Message += "; no member answers on its gossip port either, so this host is cut off, " +
			"in one direction or both"
		findings[0].Fix = "check this host's link, routes and firewall, for replies too; " + findings[0].Fix
	}
	switch reached := with(p.Answers, cluster.RPCAnswered, cluster.RPCOpen); {
	case len(findings) > 0:
		return failed(checkRPC, findings...)
	case len(reached) > 0 && len(reached) == len(p.Answers):
		return passed(checkRPC, "reached %s", countServers(len(reached)))
	}
	return skipped(checkRPC, "%s", p.whyNotAsked())
}

// rpcSeverity is a warning where the cluster serves without the unreachable servers.
func (p *Pool) rpcSeverity() report.Severity {
	leader := p.leader()
	// A server's calls must reach the leader. A client's go to any server, which is no help if the leader is frozen.
	isServer := p.agentIsServer()
	if slices.ContainsFunc(with(p.Answers, cluster.RPCUnreachable), func(a cluster.ServerAnswer) bool {
		return cluster.RPCAddr(&a.Server) == leader && (isServer || p.StatusError != "" && a.Stalled)
	}) {
		return report.SeverityError
	}
	if leader.IsValid() || len(p.views()) == 0 && len(with(p.Answers, cluster.RPCOpen)) > 0 {
		return report.SeverityWarning
	}
	return report.SeverityError
}

func (p *Pool) whyNotAsked() string {
	for _, a := range with(p.Answers, cluster.RPCUntried, cluster.RPCOpen) {
		if a.Cause != "" {
			return a.Cause
		}
	}
	return "no server was asked"
}

// mentions is for the words of Consul and of the system.
func mentions(words string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(strings.ToLower(words), part) })
}

func (p *Pool) isLimited() bool {
	return mentions(p.StatusError, "rate limit") || strings.HasPrefix(p.StatusError, "429") ||
		strings.HasPrefix(p.StatusError, "503")
}

func (p *Pool) rateLimited() report.Finding {
	fix := "raise limits.request_limits on the servers, or limits.rpc_rate and limits.rpc_max_burst on this agent"
	switch {
	case mentions(p.StatusError, "concurrent connections"):
		fix = "raise limits.http_max_conns_per_client on this agent"
	case p.Own.LimitsRPC || mentions(p.StatusError, "rpc rate limit"):
		fix = "raise limits.rpc_rate and limits.rpc_max_burst on this agent"
	}
	return newFinding(report.CodeRateLimited, cmp.Or(p.Agent, "the agent"),
		"requests through the agent are turned down as too many: "+p.StatusError,
		fix+", and reload; or find what makes so many")
}

// cannotCallThisServer is the other direction: what this server demands, against what the others have to show.
func (p *Pool) cannotCallThisServer() []report.Finding {
	var callers []cluster.Member
	for _, a := range p.Answers {
		if a.Server.Name != p.Agent && len(a.Chain) > 0 && a.Chain[0].NoClientAuth {
			callers = append(callers, a.Server)
		}
	}
	if len(callers) == 0 || !p.agentIsServer() || p.Own.TLS == nil || !p.Own.TLS.VerifyIncoming {
		return nil
	}
	return []report.Finding{newFinding(report.CodeRPCTLS, listed(callers, nameOf),
		fmt.Sprintf("%s can't call this server, which has verify_incoming: "+
			"the extended key usage of its certificate lacks clientAuth", listed(callers, atRPCPort)),
		"give every server a cert_file with both serverAuth and clientAuth, and reload")}
}

func (p *Pool) agentIsServer() bool {
	return slices.ContainsFunc(p.servers(), func(m cluster.Member) bool { return m.Name == p.Agent })
}

// agentsOwnFailure is for where the agent fails, and no probe did or could.
func (p *Pool) agentsOwnFailure() report.Finding {
	servers, own := p.servers(), p.Own.TLS
	subject := cmp.Or(listed(servers, nameOf), "the servers")
	probesWork := len(with(p.Answers, cluster.RPCAnswered)) > 0
	// A newer agent repeats a call that a server has hung up on, for longer than anyone waits for its error.
	hungUp := slices.ContainsFunc(servers, func(m cluster.Member) bool { return m.UseTLS }) && p.Status == nil &&
		(mentions(p.StatusError, "eof", "connection reset", "broken pipe") ||
			p.StatusError == cluster.NoAnswerInTime && p.ServersAwake &&
				len(with(p.Answers, cluster.RPCOpen, cluster.RPCAnswered)) == len(servers))
	if !hungUp && !mentions(p.StatusError, "x509", "tls:") {
		fix := "check that the servers' RPC port (usually 8300/tcp) is open to the agent, and that both sides agree on TLS"
		if !p.Examined {
			fix += "; consul-join doctor tests each server"
		} else if probesWork {
			fix = "the servers answer this host, so read the agent's log and the leader's, " +
				"and check that the servers reach one another"
		}
		return newFinding(report.CodeRPCUnreachable, subject, "the agent's calls to the servers fail: "+p.StatusError, fix)
	}
	fix := tlsFix(p.StatusError)
	switch {
	case own != nil && !own.VerifyOutgoing && !own.Auto:
		fix = tlsFaultFixes[cluster.TLSDemanded]
	case probesWork:
		fix = "its files work from here, so the agent still holds older ones: run consul reload, or restart it"
	case own != nil && !own.HasCertificate && !own.Auto && !mentions(p.StatusError, "x509"):
		fix = tlsFaultFixes[cluster.TLSNoCertificate]
	}
	return newFinding(report.CodeRPCTLS, subject, "the agent's calls to the servers fail in TLS: "+p.StatusError, fix)
}

// rpcFindings makes one finding for each cause, however many servers it hits.
func rpcFindings(answers []cluster.ServerAnswer, unreachable report.Severity) []report.Finding {
	var findings []report.Finding
	for failures := with(answers, cluster.RPCUnreachable, cluster.RPCFailedTLS); len(failures) > 0; {
		first := failures[0]
		var servers []cluster.Member
		failures = slices.DeleteFunc(failures, func(a cluster.ServerAnswer) bool {
			same := a.Outcome == first.Outcome && a.Cause == first.Cause
			if same {
				servers = append(servers, a.Server)
			}
			return same
		})
		f := newFinding(report.CodeRPCTLS, listed(servers, nameOf),
			fmt.Sprintf("RPC to %s fails in TLS: %s", listed(servers, atRPCPort), first.Cause),
			cmp.Or(tlsFaultFixes[first.TLS], tlsFix(first.Cause)))
		if first.Outcome == cluster.RPCUnreachable {
			f.Code, f.Severity = report.CodeRPCUnreachable, unreachable
			f.Message = fmt.Sprintf("the RPC port of %s can't be reached: %s", listed(servers, atRPCPort), first.Cause)
			f.Fix = unreachableFix(first)
		}
		findings = append(findings, f)
	}
	return findings
}

func unreachableFix(answer cluster.ServerAnswer) string {
	cause, port := answer.Cause, cluster.RPCAddr(&answer.Server).Port()
	switch {
	case strings.Contains(cause, "refused"):
		return fmt.Sprintf("check that Consul still runs at that address; if it does, a firewall rejects %d/tcp from this host", port)
	case answer.Stalled:
		return "the port is open, so check that the server is not paused, or short of CPU or disk"
	}
	return fmt.Sprintf("open %d/tcp from this host to the servers, and check that they run; "+
		"one that hangs up may be at its limits.rpc_max_conns_per_client", port)
}

var tlsFaultFixes = map[cluster.TLSFault]string{
	cluster.TLSDemanded: "set verify_outgoing = true on this agent (from Consul 1.12, in tls.defaults), " +
		"with ca_file, cert_file and key_file or with auto_encrypt, and restart it",
	cluster.TLSNotOffered: "give the server ca_file, cert_file and key_file, " +
		"or take verify_outgoing and verify_server_hostname off this agent",
	cluster.TLSNoCertificate: "the server has verify_incoming, and this agent no certificate: " +
		"give it cert_file and key_file, or auto_encrypt.tls",
	cluster.TLSNoClientAuth: "the server turned down this agent's certificate, " +
		"whose extended key usage lacks clientAuth: " +
		"give it a cert_file that has that, and reload it",
	cluster.TLSExpired: "the server turned down this agent's certificate, which has expired: renew cert_file, " +
		"and reload it",
}

// tlsFix goes by the words of Go's TLS, which are Consul's too.
func tlsFix(cause string) string {
	switch {
	case mentions(cause, "protocol version", "handshake failure"):
		return "make tls_min_version and tls_cipher_suites agree here and on the servers"
	case mentions(cause, "remote error"):
		return "the server turned down this agent's certificate: give the agent a cert_file that the servers' CA has " +
			"signed, " +
			"with any intermediate CA after it, and that has not expired, and reload it"
	case mentions(cause, "expired"):
		return "renew the certificate and run consul reload where it is used; if its dates are right, set this host's clock"
	case mentions(cause, "unknown authority"):
		return "give this agent, as ca_file, the CA that signed the servers' certificates"
	case mentions(cause, "key usage"):
		return "give the server a cert_file whose extended key usage has both serverAuth and clientAuth"
	case mentions(cause, "certificate is valid for", "not valid for any", "common name"):
		return "verify_server_hostname needs server.DATACENTER.DOMAIN among the alternative names of the server's " +
			"certificate, " +
			"as consul tls cert create -server -dc DATACENTER makes it"
	}
	return "compare ca_file, cert_file, verify_outgoing and verify_incoming here and on the servers, " +
		"whose logs name the fault under \"tls:\""
}

func with(answers []cluster.ServerAnswer, outcomes ...cluster.RPCOutcome) []cluster.ServerAnswer {
	return cluster.Where(answers, func(a cluster.ServerAnswer) bool { return slices.Contains(outcomes, a.Outcome) })
}
