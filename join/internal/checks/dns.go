package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"regexp"
	"strings"

	"github.com/miekg/dns"

	"github.com/consul-join/consul-join/internal/textfile"
	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

// The codes of this check.
var (
	CodeDNSDenied = report.Define(report.CodeInfo{
		Code: "dns_denied", Severity: report.SeverityWarning,
		Causes: "ACLs hide all services, or this agent's, from the token that DNS uses. " +
			"DNS look-ups of them come back empty.",
		Fix: "Give `acl.tokens.default` (or `acl.tokens.dns`, from Consul 1.17) `node` and `service` read. If nothing " +
			"uses DNS, set `ports.dns = -1`.",
	})
	CodeDNSFailed = report.Define(report.CodeInfo{
		Code: "dns_failed", Severity: report.SeverityError, Passes: report.Moment,
		HiddenBy: []report.Code{CodeRateLimited},
		Causes:   "The cluster has a leader, but the agent's DNS port gives no answer, or an error.",
		Fix:      "Check `ports.dns`, `addresses.dns`, `domain` and this host's firewall.",
	})
	CodeDNSBypassed = report.Define(report.CodeInfo{
		Code: "dns_bypassed", Severity: report.SeverityWarning,
		Causes: "`/etc/resolv.conf` lists a local name server that resolves Consul's names, but programs ask " +
			"another, which answers \"no such name\". That one comes first, or `options rotate` is set.",
		Fix: "Put the local name server first, and take `rotate` out.",
	})
)

const checkDNS = "dns"

// lookup is what came of asking the agent's DNS port for a service.
type lookup struct {
	name    string
	answers int
	failure string // there was no reply, or an error
	whyNot  string // it proves nothing
	// denied is set where the agent's default token shows no service, and unknown where the servers do not know it.
	denied, unknown bool
}

// checkDNS does what an application does. An answer that ACLs have emptied leaves nothing in any log.
func (e *examination) checkDNS(ctx context.Context) Result {
	const tokens = "acl.tokens.default (or acl.tokens.dns, from Consul 1.17)"
	at := e.self.Runtime.DNS
	switch {
	case e.Pool == cluster.WAN || !at.IsValid():
		return Result{}
	case e.elsewhere || !e.Profile.Known() && !e.prober.From.IsValid() && !e.prober.HostHas(e.self.Addr.Addr()):
		return Skipped(checkDNS, "the agent runs on another host; run doctor on that host")
	case !e.status().leaderAnswers():
		return Skipped(checkDNS, noLeaderAnswers)
	}
	l := e.lookUpAService(ctx)
	switch {
	case l.answers > 0:
		forwarder, deniers := e.askHostsServers(ctx, l.name)
		if len(deniers) == 0 {
			return Passed(checkDNS, "%s answers for %s", at, l.name)
		}
		return Failed(checkDNS, NewFinding(CodeDNSBypassed, e.name(),
			fmt.Sprintf("the name server %s knows %s, but /etc/resolv.conf also sends programs to %s, which answers "+
				`"no such name", so their look-ups fail`, forwarder, l.name, strings.Join(deniers, " and ")),
			"in /etc/resolv.conf, put "+forwarder+" first, and take rotate out of the options"))
	case l.unknown:
		return Failed(checkDNS, NewFinding(CodeDNSDenied, e.name(),
			fmt.Sprintf("every look-up of a service at %s fails: the servers do not know the agent's default token", at),
			"set "+tokens+" to the SecretID of a token of this cluster"))
	case l.denied:
		return Failed(checkDNS, NewFinding(CodeDNSDenied, e.name(),
			fmt.Sprintf("Consul's DNS at %s has no answer for %s: ACLs hide it from the token that "+
				"DNS uses", at, l.name),
			"set "+tokens+` to a token with read on node_prefix "" and service_prefix "", `+
				"or give those rights to the anonymous token. If nothing here uses DNS, set ports.dns = -1"))
	case l.failure != "":
		return Failed(checkDNS, NewFinding(CodeDNSFailed, e.name(),
			fmt.Sprintf("the cluster has a leader, but a DNS look-up of %s at %s fails: %s", l.name, at, l.failure),
			fmt.Sprintf("check that this host's firewall lets %d/udp through; the agent's log has any error of its own",
				at.Port())))
	}
	return Skipped(checkDNS, "%s", l.whyNot)
}

func (e *examination) lookUpAService(outer context.Context) lookup {
	ctx, cancel := context.WithTimeout(outer, observe.Limit)
	defer cancel()
	l := e.lookUp(ctx, "consul")
	if l.answers > 0 && e.self.ACLs && e.self.Runtime.Services > 0 {
		hidden := e.reader().HiddenFromDefaultToken(ctx, e.self.Name)
		if len(hidden) > 0 {
			l = e.lookUp(ctx, hidden[0]) // DNS may have a token of its own
			l.denied = l.answers == 0
		}
		return l
	}
	if l.answers > 0 || l.whyNot != "" {
		return l
	}
	if cluster.Expired(outer) {
		l.failure, l.whyNot = "", "time ran out"
	}
	visible, unknown, err := e.Agent.DefaultTokenSees(ctx)
	switch {
	case l.failure != "":
		l.unknown = unknown && e.Profile.Tokens.DNS == ""
	case err != nil:
		l.whyNot = "Consul's DNS has no answer for " + l.name + ", and the cause could not be found"
	case visible == "" && e.Profile.Tokens.DNS != "":
		l.whyNot = "Consul's DNS has no answer for " + l.name + ", and acl.tokens.dns may be for other services only"
	case visible == "":
		l.denied, l.unknown = true, unknown
	default: // a token for some services only
		l = e.lookUp(ctx, visible)
		l.whyNot = "Consul's DNS has no " +
			"answer for " + l.name + ", which ACLs do not hide: its instances may all be failing"
	}
	return l
}

// lookUp asks the agent's DNS port for a service.
func (e *examination) lookUp(ctx context.Context, service string) lookup {
	at := e.self.Runtime.DNS
	if at.Addr().IsUnspecified() {
		at = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), at.Port())
	}
	l := lookup{name: dns.Fqdn(service + ".service." + e.self.Runtime.Domain)}
	client, question := dns.Client{Timeout: observe.Limit / 2}, new(dns.Msg).SetQuestion(l.name, dns.TypeSRV)
	reply, _, err := client.ExchangeContext(ctx, question, at.String())
	if err != nil { // a packet may be lost
		reply, _, err = client.ExchangeContext(ctx, question, at.String())
	}
	timeout, _ := errors.AsType[net.Error](err)
	switch {
	case timeout != nil && timeout.Timeout():
		l.failure = cluster.NoAnswerInTime
	case errors.Is(err, fs.ErrPermission):
		l.failure = "this host's own firewall refuses to send it"
	case err != nil: // as from outside a container that does not publish it
		l.whyNot = at.String() + " is not open to this host: " + cluster.RootCause(err).Error()
	case reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError:
		l.failure = "it answers " + dns.RcodeToString[reply.Rcode]
	default:
		l.answers = len(reply.Answer)
	}
	return l
}

// askHostsServers follows resolv.conf, where "no such name" from one server is final. It gives a name server of
// this host's that knows the name, and those that programs ask in its place. A server elsewhere is asked only
// once a local one has shown that this host is meant to resolve Consul's names.
func (e *examination) askHostsServers(ctx context.Context, name string) (forwarder string, deniers []string) {
	const mostServers = 3 // the C library reads no more
	if !e.Profile.Known() || e.Profile.Source != agent.Process {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, observe.Limit/4)
	defer cancel()
	file, _ := textfile.Read(ctx, "/etc/resolv.conf", observe.MaxStateFileBytes)
	var servers []string
	for _, line := range regexp.MustCompile(`(?m)^nameserver[ \t]+(\S+)`).FindAllStringSubmatch(file.Text, mostServers) {
		servers = append(servers, line[1])
	}
	if len(servers) < 2 {
		return "", nil
	}
	asked, spare := servers[:1], servers[1:]
	if regexp.MustCompile(`(?m)^options[^#;\n]*[ \t]rotate\b`).MatchString(file.Text) {
		asked, spare = servers, servers
	}
	ask := func(ctx context.Context, server string) *dns.Msg {
		reply, _ := dns.ExchangeContext(ctx, new(dns.Msg).SetQuestion(name, dns.TypeSRV), net.JoinHostPort(server, "53"))
		return cmp.Or(reply, new(dns.Msg))
	}
	for _, server := range spare {
		ip, _ := netip.ParseAddr(server)
		if !e.prober.HostHas(ip) || len(ask(ctx, server).Answer) == 0 {
			continue
		}
		for i, reply := range cluster.Each(ctx, asked, ask) {
			if reply.Rcode == dns.RcodeNameError {
				deniers = append(deniers, asked[i])
			}
		}
		return server, deniers
	}
	return "", nil
}
