package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

func (p *Pool) rpc() Result {
	findings := rpcFindings(p.Answers, p.rpcSeverity())
	switch {
	case p.StatusError == "", p.StatusError == cluster.NoAnswerInTime && len(findings) > 0:
	case len(findings) > 0:
		findings[0].Message += "; the agent's own calls fail with: " + p.StatusError
	default:
		findings = append(findings, p.agentsOwnFailure())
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
func (p *Pool) rpcSeverity() cluster.Severity {
	leader := p.leader()
	// A server's calls must reach the leader. A client's go to any server, which is no help if the leader is frozen.
	isServer := slices.ContainsFunc(p.servers(), func(m cluster.Member) bool { return m.Name == p.Agent })
	if slices.ContainsFunc(with(p.Answers, cluster.RPCUnreachable), func(a cluster.ServerAnswer) bool {
		return cluster.RPCAddr(&a.Server) == leader && (isServer || p.StatusError != "" && a.Stalled)
	}) {
		return cluster.SeverityError
	}
	if leader.IsValid() || len(p.views()) == 0 && len(with(p.Answers, cluster.RPCOpen)) > 0 {
		return cluster.SeverityWarning
	}
	return cluster.SeverityError
}

func (p *Pool) whyNotAsked() string {
	for _, a := range with(p.Answers, cluster.RPCUntried, cluster.RPCOpen) {
		if a.Cause != "" {
			return a.Cause
		}
	}
	return "no server was asked"
}

// agentsOwnFailure is for where the agent fails, and no probe did or could.
func (p *Pool) agentsOwnFailure() cluster.Finding {
	words := strings.ToLower(p.StatusError)
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(words, part) })
	}
	servers := p.servers()
	offersTLS := slices.ContainsFunc(servers, func(m cluster.Member) bool { return m.UseTLS })
	subject := cmp.Or(listed(servers, nameOf), "the servers")
	if has("x509", "tls:") || offersTLS && has("eof", "connection reset", "broken pipe") {
		return newFinding(cluster.CodeRPCTLS, subject, "the agent's calls to the servers fail in TLS: "+p.StatusError, tlsFix(words))
	}
	// A newer agent repeats a call that a server has hung up on, for longer than anyone waits for its error.
	if offersTLS && p.Status == nil && p.StatusError == cluster.NoAnswerInTime && p.ServersAwake && len(with(p.Answers, cluster.RPCOpen)) == len(servers) {
		return newFinding(cluster.CodeRPCTLS, subject,
			"the servers run, use TLS and accept connections, but the agent's calls get no answer in time, as when they turn down its certificate",
			`consul-join doctor --config-dir DIR tries the agent's certificate itself; the servers' logs name the fault, under "tls:"`)
	}
	return newFinding(cluster.CodeRPCUnreachable, subject, "the agent's calls to the servers fail: "+p.StatusError,
		"check that the servers' RPC port (usually 8300/tcp) is open to the agent, and that both sides agree on TLS; consul-join doctor --config-dir DIR tests each server")
}

// rpcFindings makes one finding for each cause, however many servers it hits.
func rpcFindings(answers []cluster.ServerAnswer, unreachable cluster.Severity) []cluster.Finding {
	var findings []cluster.Finding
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
		f := newFinding(cluster.CodeRPCTLS, listed(servers, nameOf),
			fmt.Sprintf("RPC to %s fails in TLS: %s", listed(servers, atRPCPort), first.Cause), tlsFix(first.Cause))
		if first.Outcome == cluster.RPCUnreachable {
			f.Code, f.Severity = cluster.CodeRPCUnreachable, unreachable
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
	return fmt.Sprintf("open %d/tcp from this host to the servers, and check that they run", port)
}

func tlsFix(cause string) string {
	switch {
	case strings.Contains(cause, "remote error"):
		return "the server turned down this agent's certificate: give the agent a cert_file that the servers' CA has signed and that has not expired, and reload it"
	case strings.Contains(cause, "expired"):
		return "renew the certificate and run consul reload where it is used; if its dates are right, set this host's clock"
	case strings.Contains(cause, "unknown authority"):
		return "give this agent, as ca_file, the CA that signed the servers' certificates"
	case strings.Contains(cause, "certificate is valid for") || strings.Contains(cause, "not valid for any"):
		return "give the server a certificate for server.DATACENTER.DOMAIN, as consul tls cert create -server -dc DATACENTER makes"
	}
	return "use TLS on both sides or on neither: compare ca_file, cert_file, verify_outgoing and verify_incoming here and on the servers"
}

func with(answers []cluster.ServerAnswer, outcomes ...cluster.RPCOutcome) []cluster.ServerAnswer {
	return slices.DeleteFunc(slices.Clone(answers), func(a cluster.ServerAnswer) bool { return !slices.Contains(outcomes, a.Outcome) })
}
