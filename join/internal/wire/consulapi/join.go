package consulapi

import (
	"context"
	"net/http"
	"net/netip"
	"regexp"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// Join has the agent join an address.
func (c *Client) Join(ctx context.Context, pool cluster.Pool, addr netip.AddrPort) error {
	// A zone is free text, and consul/api leaves a slash in a path as it is.
	if strings.ContainsAny(addr.Addr().Zone(), `/\`) {
		return report.Fail(report.CodeJoinFailed, "the zone of %s is not an interface's name", addr)
	}
	if err := c.consul(ctx).Agent().Join(addr.String(), pool == cluster.WAN); err != nil {
		return c.explainJoin(ctx, err)
	}
	return nil
}

// joinFailures sorts the agent's answers to a join, which are all 500. The
// first row whose words are in the answer decides.
var joinFailures = []struct {
	words   []string
	problem report.Error
}{
	{[]string{"after leave or shutdown"},
		report.Error{Reason: report.CodeAgentLeft, Message: "the agent's gossip has shut down"}},
	{[]string{"could decrypt", "encryption is not configured"},
		report.Error{Reason: report.CodeWrongGossipKey, Message: "the gossip keys differ"}},
	{[]string{"remote state is not encrypted"}, report.Error{
		Reason: report.CodeWrongGossipKey, Message: "it has no gossip key, or is not a gossip port at all",
		Hint: "check the port, and give both agents the same gossip key (encrypt)",
	}},
	{[]string{"invalid msgtype (72)"},
		report.Error{Reason: report.CodeNotGossipPort, Message: "it speaks HTTP, not gossip"}},
	// To newer servers, gossip's first byte opens a gRPC stream. Older ones reset the connection.
	{[]string{"invalid msgtype (0)"}, report.Error{Reason: report.CodeNotGossipPort,
		Message: "it is a server's RPC port or a gRPC port, not a gossip port"}},
	{[]string{"invalid msgtype"}, report.Error{Reason: report.CodeNotGossipPort, Message: "it is not a gossip port"}},
	{[]string{"wrong datacenter"}, report.Error{Reason: report.CodeWrongDatacenter}},
	{[]string{"conflicting node id"}, report.Error{Reason: report.CodeNodeIDConflict}},
	{[]string{"segment '", "partition '"}, report.Error{
		Reason: report.CodeWrongPool,
		Hint:   "name members of the agent's own network segment and admin partition; a server has a port for each segment",
	}},
	{[]string{"via mesh gateways"}, *cluster.MeshGatewaysOnly()},
	{[]string{"is not a server"}, report.Error{Reason: report.CodeWrongPool, Message: "it is a LAN pool, not a WAN one"}},
	{[]string{"must be a server", "wan federation is disabled", "wan join is disabled"},
		report.Error{Reason: report.CodeWANUnavailable}},
	{[]string{"connection reset by peer"}, report.Error{
		Reason: report.CodeJoinFailed, Message: "the join failed: connection reset by peer",
		Hint: "check that this is a gossip port: the RPC port (8300) resets connections, and so does a proxy with " +
			"nothing behind it",
	}},
}

func (c *Client) explainJoin(ctx context.Context, err error) *report.Error {
	status, answered := answerIn(err)
	if !answered {
		return c.explain(ctx, err)
	}
	if Limits(err) {
		return report.Fail(report.CodeJoinFailed, "the agent is limiting requests (%d)", status.Code)
	}
	body := strings.ToLower(status.Body)
	tokenIsUnknown := strings.Contains(body, "acl not found") && !strings.Contains(body, "failed to")
	if status.Code != http.StatusInternalServerError || tokenIsUnknown {
		return c.explainAnswer(status)
	}

	for _, row := range joinFailures {
		for _, words := range row.words {
			if strings.Contains(body, words) {
				problem := row.problem
				if problem.Message == "" {
					problem.Message = joinCause(failureWith(words, status.Body))
				}
				return &problem
			}
		}
	}
	return report.Fail(report.CodeJoinFailed, "the join failed: %s", joinCause(status.Body))
}

// failureWith picks, from the agent's list of failures, the first that holds words.
func failureWith(words, body string) string {
	for failure := range strings.SplitSeq(body, " * ") {
		if strings.Contains(strings.ToLower(failure), words) {
			return failure
		}
	}
	return body
}

// joinCause strips the agent's framing, and the ports that differ each time.
func joinCause(body string) string {
	framing := regexp.MustCompile(`(?i)^.*failed to join \S+: |(read|write|dial) tcp \S+: ((read|write|connect): )?`)
	return clip(framing.ReplaceAllString(body, ""))
}
