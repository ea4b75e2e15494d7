package discover

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unique"

	"github.com/consul-join/consul-join/internal/secretfile"
)

const (
	digits    = "0123456789"
	hexDigits = digits + "abcdef"
)

// readHost reads an address, a name or an SRV name.
func readHost(text string) (Target, string, error) {
	word, rest := text[:wordEnd(text)], text[wordEnd(text):]
	if bad := notAHost(word); bad != nil {
		return Target{}, "", bad
	}
	target, bad := parseHost(word)
	if bad == nil {
		return target, rest, nil
	}
	// In 192.0.2,1 the comma is the mistake, so show both of its sides.
	if len(rest) > 1 && rest[0] == ',' && isNumeric(word) && strings.Count(word, ".") < 3 {
		if next := rest[1 : 1+wordEnd(rest[1:])]; next != "" && strings.Trim(next, digits+".:") == "" {
			return Target{}, "", badTarget(word+","+next, bad.problem, "is the comma meant to be a dot?")
		}
	}
	return Target{}, "", badTarget(word, bad.problem, bad.hint)
}

// flaw is what is wrong with a part of a word.
type flaw struct{ problem, hint string }

// notAHost recognises other things that get typed where a target belongs.
func notAHost(word string) *ParseError {
	const apiProblem, apiHint = "that is an agent's API, not a gossip address", "did you mean the Address option?"
	lower := strings.ToLower(word)
	key, value, hasKey := strings.Cut(lower, "=")
	scheme, _, isURL := strings.Cut(key, "://")
	name := strings.ReplaceAll(strings.TrimLeft(key, "-"), "_", "-")
	switch {
	case isURL && (scheme == "http" || scheme == "https" || scheme == "unix"):
		return badTarget(word, apiProblem, apiHint)
	case isURL && scheme == "file":
		return badTarget(word, "a target is not a URL", "to read a file, write file=PATH")
	case isURL:
		return badTarget(word, "a target is not a URL", "write only the host and port")
	case name == "http-addr" && (hasKey || name != key), name == "consul-http-addr" && hasKey:
		bad := badTarget(word, apiProblem, apiHint)
		if hasKey && withoutSecrets(value) == value {
			bad.Text = shorten(oneLine(word), 120)
		}
		return bad
	case name != key && (name == "retry-join-wan" || name == "join-wan"):
		return badTarget(word, "a list of targets can't choose the pool", "use the WAN option, and list only the addresses")
	case strings.HasPrefix(word, "-"):
		return badTarget(word, "that is a flag, not a target", "only -retry-join and -join may stand in a list of targets")
	case hasKey:
		return badTarget(word, "only file=, exec= and provider= start a target",
			`if it belongs to a provider, quote the whole expression: "provider=NAME KEY=VALUE ..."`)
	case strings.Contains(word, "@"):
		return badTarget(word, "a target has no user or password", "write only the host and port")
	case strings.ContainsAny(word, "$") || strings.HasPrefix(word, "%"):
		return badTarget(word, "it holds a variable that was not expanded", "check the quoting where it is set")
	case strings.ContainsAny(word[:1], "/.~") && strings.Contains(word, "/"), strings.Contains(word, `\`):
		return badTarget(word, "that looks like a path", "to read targets from a file, write file=PATH")
	}
	return nil
}

func parseHost(word string) (Target, *flaw) {
	word, bad := cutNodeName(word)
	if bad != nil {
		return Target{}, bad
	}
	word, wantSRV := cutPrefixFold(word, "dnssrv+")
	wantName := false
	if !wantSRV {
		word, wantName = cutPrefixFold(word, "dns+")
	}
	host, port, bad := splitPort(word)
	if bad != nil {
		return Target{}, bad
	}

	if ip, err := netip.ParseAddr(host); err == nil {
		if wantSRV {
			return Target{}, &flaw{"an address has no SRV records", `remove "dnssrv+"`}
		}
		return addressTarget(ip, port, host != word)
	}
	if secretfile.IsToken(host) {
		return Target{}, &flaw{"that looks like an ACL token",
			"if it is a token, put it in a file and pass the TokenFile option; if it is a host's name, " +
				"add its domain or a final dot"}
	}
	if bad := checkName(host); bad != nil {
		return Target{}, bad
	}
	name := strings.ToLower(host)
	t := Target{kind: KindName, text: withPort(name, port), port: port, source: unique.Make(name)}
	switch srvShaped := isServiceName(name); {
	case srvShaped && wantName:
		t.text = "dns+" + t.text
	case srvShaped:
		t.kind = KindSRV
	case wantSRV:
		t.kind, t.text = KindSRV, "dnssrv+"+t.text
	}
	return t, nil
}

// cutNodeName removes the NODE of memberlist's NODE/ADDRESS form.
func cutNodeName(word string) (string, *flaw) {
	node, host, ok := strings.Cut(word, "/")
	if !ok {
		return word, nil
	}
	if _, err := netip.ParseAddr(node); err == nil && isNumeric(host) {
		return "", &flaw{"that is a network, not an address",
			"list its hosts, or use the Allow option to filter other targets"}
	}
	if host == "" || strings.Contains(host, "/") || checkName(node) != nil {
		return "", &flaw{`a "/" may only follow a node's name, as in NODE/ADDRESS`, "write only the host and port"}
	}
	return host, nil
}

func splitPort(word string) (host string, port uint16, bad *flaw) {
	var portText string
	var hasPort bool
	switch {
	case strings.HasPrefix(word, "["):
		inside, after, closed := strings.Cut(word[1:], "]")
		host = inside
		portText, hasPort = strings.CutPrefix(after, ":")
		strayText := after != "" && !hasPort
		if !closed || strayText {
			return "", 0, &flaw{"the brackets are misplaced", "write [ADDRESS]:PORT"}
		}
	case strings.Count(word, ":") == 1:
		host, portText, hasPort = strings.Cut(word, ":")
	default:
		host = word
	}
	if hasPort {
		port, bad = parsePort(portText)
	}
	return host, port, bad
}

func parsePort(text string) (uint16, *flaw) {
	if text == "" {
		return 0, &flaw{"the port is missing after the colon", "add a port, or remove the colon"}
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, &flaw{"the port is not a number from 1 to 65535", "Consul gossips on 8301, and on 8302 for the WAN"}
	}
	return uint16(port), nil
}

func addressTarget(ip netip.Addr, port uint16, bracketed bool) (Target, *flaw) {
	ip = ip.Unmap()
	if !isHostAddress(ip) {
		return Target{}, &flaw{"that address stands for no single host (it is unspecified, multicast or broadcast)",
			"give the address of another agent"}
	}
	if strings.ContainsFunc(ip.Zone(), func(r rune) bool { return !isNameRune(r) && r != '.' }) {
		return Target{}, &flaw{`the text after "%" is not an interface's name`, "with a port, write [ADDRESS%INTERFACE]:PORT"}
	}
	t := Target{kind: KindAddress, ip: ip, port: port, text: ip.String()}
	if port != 0 {
		t.text = netip.AddrPortFrom(ip, port).String()
	} else if _, ambiguous := misplacedPort(t.text); ambiguous && bracketed {
		t.text = "[" + t.text + "]" // the brackets settle the doubt, so they stay
	}
	return t, nil
}

func isHostAddress(ip netip.Addr) bool {
	broadcast := netip.AddrFrom4([4]byte{255, 255, 255, 255})
	return ip.IsValid() && !ip.WithZone("").IsUnspecified() && !ip.IsMulticast() && ip != broadcast
}

// misplacedPort reads bare IPv6 text as ADDRESS:PORT, if it can be read so.
func misplacedPort(text string) (netip.AddrPort, bool) {
	colon := strings.LastIndexByte(text, ':')
	if colon < 0 {
		return netip.AddrPort{}, false
	}
	meant, err := netip.ParseAddrPort("[" + text[:colon] + "]" + text[colon:])
	return meant, err == nil && meant.Port() >= 1024
}

// checkName says why host, which is no IP address, is no name either. A
// mistyped address must never be looked up: a search list could resolve it.
func checkName(host string) *flaw {
	name := strings.TrimSuffix(host, ".")
	labels := strings.Split(name, ".")
	switch {
	case name == "":
		return &flaw{"the host is missing", "write HOST or HOST:PORT"}
	case strings.Contains(host, ":"):
		return &flaw{"not a valid IPv6 address, and too many colons for HOST:PORT", "with a port, IPv6 is written [ADDRESS]:PORT"}
	case looksLikeIPv4(labels):
		return ipv4Flaw(host)
	case len(name) > 253:
		return &flaw{"a name has at most 253 characters", ""}
	}
	for _, label := range labels {
		for _, r := range label {
			switch {
			case r == 0:
				return &flaw{"it holds a NUL byte", "save the list as UTF-8 text"}
			case r > '~':
				return &flaw{fmt.Sprintf("a name can't hold %+q", r), "retype it in ASCII; an international name needs its xn-- form"}
			case !isNameRune(r):
				return &flaw{fmt.Sprintf("a name can't hold %+q", r), "a name has letters, digits, dots, hyphens and underscores"}
			}
		}
		switch {
		case label == "":
			return &flaw{"the name has an empty part", "remove the extra dot"}
		case len(label) > 63:
			return &flaw{"each part of a name has at most 63 characters", ""}
		case label[0] == '-' || label[len(label)-1] == '-':
			return &flaw{"a part of the name starts or ends with a hyphen", ""}
		}
	}
	return nil
}

// looksLikeIPv4 is true for a number as the last label, which no top-level
// domain is, and for a slip such as 192.0.2.l or 192.0.2.1-5.
func looksLikeIPv4(labels []string) bool {
	last := strings.ToLower(labels[len(labels)-1])
	hex, isHex := strings.CutPrefix(last, "0x")
	return isNumeric(last) || isHex && strings.Trim(hex, hexDigits) == "" ||
		len(labels) == 4 && isNumeric(strings.Join(labels[:3], "."))
}

func ipv4Flaw(host string) *flaw {
	const invalid = "not a valid IPv4 address: "
	parts := strings.Split(host, ".")
	if _, bad := parsePort(host); bad == nil {
		return &flaw{"a number alone is not an address", "a port is written HOST:PORT"}
	}
	if len(parts) != 4 {
		return &flaw{invalid + "it needs four numbers, with dots between them", ""}
	}
	for _, part := range parts {
		if _, err := strconv.ParseUint(part, 10, 8); err != nil {
			return &flaw{invalid + strconv.Quote(shorten(part, 12)) + " is not a number from 0 to 255", ""}
		}
	}
	return &flaw{invalid + "a leading zero could mean octal", "remove the zero"}
}

// isServiceName reports whether name has the _service._protocol shape of RFC 2782.
func isServiceName(name string) bool {
	_, rest, _ := strings.Cut(name, ".")
	return strings.HasPrefix(name, "_") && strings.HasPrefix(rest, "_")
}

func isNumeric(text string) bool { return text != "" && strings.Trim(text, digits+".") == "" }

func isNameRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == '_'
}

func cutPrefixFold(text, prefix string) (string, bool) {
	if len(text) < len(prefix) || !strings.EqualFold(text[:len(prefix)], prefix) {
		return text, false
	}
	return text[len(prefix):], true
}
