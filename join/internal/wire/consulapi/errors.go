package consulapi

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// explain names the cause of a failed request to the agent, and keeps it for errors.As.
func (c *Client) explain(ctx context.Context, err error) *report.Error {
	failure := c.describe(ctx, err)
	_, answered := errors.AsType[api.StatusError](err)
	if !answered && cluster.Expired(ctx) {
		err = context.DeadlineExceeded
	}
	failure.Cause = err
	return failure
}

func (c *Client) describe(ctx context.Context, err error) *report.Error {
	if status, ok := answerIn(err); ok {
		return c.explainAnswer(status)
	}
	if cluster.Expired(ctx) {
		return report.Fail(report.CodeAgentUnreachable, "the local agent at %s did not answer in time", c.address).
			WithHint("check whether the Consul agent is frozen or overloaded, and that the Address option names its HTTP API")
	}
	if tooLong, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return c.notAnAgent(fmt.Sprintf("its reply is past the limit of %d MiB", tooLong.Limit>>20))
	}
	if errors.Is(err, errTooManyMembers) {
		return c.notAnAgent(errTooManyMembers.Error())
	}
	if unanswered, ok := errors.AsType[*transportError](err); ok {
		return c.explainTransport(unanswered)
	}
	return c.notAnAgent("its reply is cut short, or is not the JSON that Consul sends")
}

func (c *Client) notAnAgent(why string) *report.Error {
	return report.Fail(report.CodeAgentUnreachable, "%s does not answer as a Consul agent: %s", c.address, why)
}

func (c *Client) explainAnswer(status *statusError) *report.Error {
	body := strings.ToLower(status.Body)
	denied := status.Code == http.StatusForbidden || status.Code == http.StatusUnauthorized ||
		strings.Contains(body, "acl not found") || strings.Contains(body, "permission denied") ||
		strings.Contains(body, "no known consul servers") // to check the token with
	switch {
	case status.isVaults():
		return c.notAnAgent("it answers as Vault does, " + clip(status.Error()))
	case status.Code == http.StatusBadRequest && strings.Contains(body, "https"):
		return c.wrongScheme("HTTPS", "https")
	case denied && strings.Contains(body, "endpoint is blocked"):
		return report.Fail(report.CodeAccessDenied, "the agent's http_config.block_endpoints blocks %s", status.path).
			WithHint("take that path's prefix out of http_config.block_endpoints, and restart the agent: no token gets past it")
	case denied && strings.Contains(body, "access is restricted"):
		return report.Fail(report.CodeAccessDenied,
			"the agent's http_config.allow_write_http_from allows no join from this address").
			WithHint("add the address that consul-join connects from (127.0.0.0/8 for loopback) to " +
				"http_config.allow_write_http_from, and restart the agent")
	case status.atConnectionLimit():
		return c.tooManyConnections()
	case denied && status.tokenSent:
		return report.Fail(report.CodeAccessDenied, "the agent did not accept the token (%s)", clip(status.Error()))
	case denied:
		return report.Fail(report.CodeAccessDenied, "the agent denied access, and no token was given (%s)",
			clip(status.Error()))
	case status.Code/100 == 3:
		return c.notAnAgent("it redirects, which is never followed")
	case status.Code == http.StatusNotFound:
		return c.notAnAgent("404 Not Found")
	}
	return report.Fail(report.CodeAgentUnreachable, "the local agent at %s answered %s", c.address, clip(status.Error()))
}

// isVaults tells Vault, which often runs beside Consul, by its errors. Consul's are plain text.
func (e *statusError) isVaults() bool { return strings.HasPrefix(e.Body, `{"errors":`) }

func (e *statusError) atConnectionLimit() bool {
	return e.Code == http.StatusTooManyRequests && strings.Contains(e.Body, "concurrent connections")
}

func (c *Client) tooManyConnections() *report.Error {
	return report.Fail(report.CodeAgentUnreachable, "the local agent at %s takes no more connections from this address",
		c.address).
		WithHint("raise limits.http_max_conns_per_client in the agent's configuration, or find what holds so many " +
			"connections to it")
}

// isMeshCertificate recognises what auto_encrypt and auto_config give a client.
func isMeshCertificate(failure *tls.CertificateVerificationError) bool {
	return len(failure.UnverifiedCertificates) > 0 &&
		slices.ContainsFunc(failure.UnverifiedCertificates[0].URIs, func(uri *url.URL) bool {
			return uri.Scheme == "spiffe" && strings.Contains(uri.Path, "/agent/client/")
		})
}

func (c *Client) explainTransport(err *transportError) *report.Error {
	if header, ok := errors.AsType[tls.RecordHeaderError](err); ok && string(header.RecordHeader[:]) == "HTTP/" {
		return c.wrongScheme("plain HTTP", "http")
	}
	rejection, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, outdated := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case c.address.Scheme == "http" && strings.Contains(err.words, `malformed HTTP response "\x15\x03`):
		return c.wrongScheme("HTTPS", "https")
	case unverified && !outdated && isMeshCertificate(rejection):
		return report.Fail(report.CodeTLSFailed, "the certificate of the agent at %s is from the mesh CA, as with "+
			"auto_encrypt, and was not accepted: %s", c.address, clip(steady(err.words))).
			WithHint("the agent's ca_file is another CA: save each RootCert from /v1/connect/ca/roots on a server to one " +
				"file, and pass that with the CAFile option; " +
				"at an address other than 127.0.0.1, also set the ServerName option to localhost")
	case unverified:
		return report.Fail(report.CodeTLSFailed, "the certificate of the agent at %s was not accepted: %s", c.address,
			clip(steady(err.words))).
			WithHint("pass the agent's CA with the CAFile option, and a name from its certificate with the ServerName option")
	case strings.Contains(err.words, "tls: "):
		return report.Fail(report.CodeTLSFailed, "TLS with the agent at %s failed: %s", c.address, clip(steady(err.words))).
			WithHint("if the agent verifies clients, pass a certificate from its CA with the CertFile option and " +
				"the KeyFile option")
	case c.address.Scheme == "unix" && errors.Is(err, fs.ErrNotExist):
		return report.Fail(report.CodeAgentUnreachable, "the local agent's socket %s does not exist", c.address.Path)
	case c.address.Scheme == "unix" && errors.Is(err, fs.ErrPermission):
		return report.Fail(report.CodeAccessDenied,
			"this user may not open the local agent's socket %s: permission denied", c.address.Path).
			WithHint("run as root or as Consul's user, or change unix_sockets in the agent's configuration")
	case slices.ContainsFunc(hangUps, func(words string) bool { return strings.Contains(err.words, words) }):
		return report.Fail(report.CodeAgentUnreachable, "the local agent at %s is unreachable: it closed the connection",
			c.address).
			WithHint("check that the Address option names the agent's HTTP API, and that this address is within its " +
				"limits.http_max_conns_per_client")
	}
	return report.Fail(report.CodeAgentUnreachable, "the local agent at %s is unreachable: %s", c.address,
		clip(steady(err.words)))
}

// hangUps are the ways in which one closed connection shows, by their timing.
var hangUps = []string{"EOF", "connection reset", "broken pipe", "server closed idle connection"}

func (c *Client) wrongScheme(spoken, scheme string) *report.Error {
	right := *c.address
	right.Scheme = scheme
	return report.Fail(report.CodeTLSFailed, "the agent at %s speaks %s, not %s", c.address.Host, spoken,
		strings.ToUpper(c.address.Scheme)).
		WithHint("set the Address option to " + right.String())
}

// explainStatus is explain for a call that goes on to the servers. err may be nil.
func (c *Client) explainStatus(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if status, ok := answerIn(err); ok {
		if strings.Contains(strings.ToLower(status.Body), "no known consul servers") {
			return cluster.ErrNoServers
		}
		status.Body = steady(status.Body)
		err = status
	}
	return c.explain(ctx, err)
}

// steady strips what would make one cause read as a new one in each round: the
// ends of a connection, which differ as the agent tries each server, and the time.
func steady(words string) string {
	return regexp.MustCompile(`(read|write|dial) tcp \S+: |current time \S+ is `).ReplaceAllString(words, "")
}

// clip keeps somebody else's words to the length of a message. It drops the
// middle, since a wrapped error ends with its cause.
func clip(words string) string {
	const most = 240
	if len(words) <= most {
		return words
	}
	return strings.ToValidUTF8(words[:most/2]+"..."+words[len(words)-most/2:], "")
}
