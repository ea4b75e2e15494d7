package diagnose

import (
	"fmt"
	"strings"

	"github.com/consul-join/consul-join/join/report"
)

const checkDNS = "dns"

// Lookup is what came of asking the agent's DNS port for a service.
type Lookup struct {
	Name    string
	Answers int
	Failure string // there was no reply, or an error
	WhyNot  string // it proves nothing
	// Denied is set where the agent's default token shows no service, and Unknown where the servers do not know it.
	Denied, Unknown bool
	// Forwarder is a name server of this host's that knows Name, and Deniers those that programs ask in its place.
	Forwarder string
	Deniers   []string
}

func (a *Agent) dns() Result {
	const tokens = "acl.tokens.default (or acl.tokens.dns, from Consul 1.17)"
	l, at := &a.Lookup, a.Self.Runtime.DNS
	switch {
	case !at.IsValid():
		return Result{}
	case len(l.Deniers) > 0:
		return failed(checkDNS, newFinding(report.CodeDNSBypassed, a.name(),
			fmt.Sprintf("the name server %s knows %s, but /etc/resolv.conf also sends programs to %s, where there is "+
				"no such name; they take that for the answer", l.Forwarder, l.Name, strings.Join(l.Deniers, " and ")),
			"in /etc/resolv.conf, put "+l.Forwarder+" first, and take rotate out of the options"))
	case l.Answers > 0:
		return passed(checkDNS, "%s answers for %s", at, l.Name)
	case l.Unknown:
		return failed(checkDNS, newFinding(report.CodeDNSDenied, a.name(),
			fmt.Sprintf("every look-up of a service at %s fails: the servers do not know the agent's default token", at),
			"set "+tokens+" to the SecretID of a token of this cluster"))
	case l.Denied:
		return failed(checkDNS, newFinding(report.CodeDNSDenied, a.name(),
			fmt.Sprintf("%s has no answer for %s: ACLs hide it from the token that DNS uses", at, l.Name),
			"set "+tokens+` to a token with node_prefix "" and service_prefix "" read, or give those to the anonymous token. `+
				"If nothing here uses DNS, set ports.dns = -1"))
	case l.Failure != "":
		return failed(checkDNS, newFinding(report.CodeDNSFailed, a.name(),
			fmt.Sprintf("the agent has a leader, but a look-up of %s at %s fails: %s", l.Name, at, l.Failure),
			fmt.Sprintf("check that this host's firewall lets %d/udp through; the agent's log has any error of its own",
				at.Port())))
	}
	return skipped(checkDNS, "%s", l.WhyNot)
}
