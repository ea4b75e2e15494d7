package consulapi

import (
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/consul-join/consul-join/internal/censor"
	"github.com/consul-join/consul-join/internal/secretfile"
	"github.com/consul-join/consul-join/join/report"
)

const defaultHost, defaultHTTPPort = "127.0.0.1", "8500"

// ParseAddress reads the address of an agent's API, as join.ParseAgentAddress describes.
func ParseAddress(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	bad := func(problem string) error {
		shown, _, _ := strings.Cut(text, "?") // a query or a user name may be a secret
		if at := strings.LastIndex(shown, "@"); at >= 0 {
			shown = "..." + shown[at:]
		}
		return report.Fail(report.CodeUsage, "the agent's address %q %s", shown, problem).
			WithHint("give the Address option as HOST:PORT, https://HOST:PORT or unix:///PATH")
	}

	host := strings.TrimPrefix(strings.TrimPrefix(strings.Trim(text, `"'`), "http://"), "https://")
	host, _, _ = strings.Cut(host, ":")
	if secretfile.IsToken(host) {
		return nil, report.Fail(report.CodeUsage, "the agent's address looks like an ACL token").
			WithHint("if it is a token, put it in a file and pass the TokenFile option; if it is a host's name, " +
				"add its domain or a final dot")
	}
	unlikeAnAddress := strings.ContainsAny(text, "=+\"\n") && !strings.Contains(text, "://")
	if unlikeAnAddress && secretfile.Misplaced(text) {
		text = censor.Mark
		return nil, bad("looks like a secret")
	}

	scheme, rest, hasScheme := strings.Cut(text, "://")
	if !hasScheme {
		scheme, rest = "http", text
	}
	scheme = strings.ToLower(scheme)
	isSocketPath := !hasScheme && strings.HasPrefix(rest, "/")
	switch {
	case rest == "":
		return nil, bad("names no host or socket")
	case scheme == "unix" || isSocketPath:
		return &url.URL{Scheme: "unix", Path: rest}, nil
	case scheme != "http" && scheme != "https":
		return nil, bad("has a scheme other than http, https or unix")
	case strings.ContainsAny(rest, "@?#"):
		return nil, bad("may not hold a user name or a query")
	}

	if ip, err := netip.ParseAddr(rest); err == nil && ip.Is6() {
		rest = "[" + rest + "]"
	}
	address, err := url.Parse(scheme + "://" + rest)
	if err != nil || address.Host == "" || strings.HasSuffix(address.Host, ":") {
		return nil, bad("is not a host and port")
	}
	if address.Port() == "" && !hasScheme {
		address.Host = net.JoinHostPort(address.Hostname(), defaultHTTPPort)
	}
	if port, err := strconv.ParseUint(address.Port(), 10, 16); address.Port() != "" && (err != nil || port == 0) {
		return nil, bad("has a port outside 1 to 65535")
	}
	address.Path, address.RawPath = strings.TrimRight(address.Path, "/"), ""
	return address, nil
}
