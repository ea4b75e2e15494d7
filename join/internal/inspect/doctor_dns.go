package inspect

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"regexp"

	"github.com/miekg/dns"

	"github.com/consul-join/consul-join/internal/textfile"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/probe"
)

// lookUpService does what an application does. An answer that ACLs have emptied leaves nothing in any log.
func (e *examination) lookUpService(ctx context.Context) {
	l, self := &e.facts.Lookup, &e.facts.Self
	at := self.Runtime.DNS
	if at.Addr().IsUnspecified() {
		at = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), at.Port())
	}
	switch {
	case e.api == nil || !at.IsValid():
		return
	case e.elsewhere || e.node == nil && !e.prober.From.IsValid() && !e.prober.HostHas(self.Addr.Addr()):
		l.WhyNot = "this host is not the agent's; run doctor beside the agent"
		return
	case !e.status().works():
		l.WhyNot = "no leader answers through this agent"
		return
	}
	briefly, cancel := context.WithTimeout(ctx, probe.Limit)
	defer cancel()
	if e.askDNS(briefly, at, "consul"); l.Answers > 0 && self.ACLs && self.Runtime.Services > 0 {
		if own := apiOf(e.reader()).HiddenFromDefaultToken(briefly, self.Name); len(own) > 0 {
			e.askDNS(briefly, at, own[0]) // which may have a token of its own
			l.Denied = l.Answers == 0
		}
		return
	}
	if l.Answers > 0 || l.WhyNot != "" {
		return
	}
	if cluster.Expired(ctx) {
		l.Failure, l.WhyNot = "", "time ran out"
	}
	switch visible, unknown, err := e.api.DefaultTokenSees(briefly); {
	case l.Failure != "":
		l.Unknown = unknown
	case err != nil:
		l.WhyNot = "it has no answer for " + l.Name + ", and why could not be learnt"
	case visible == "":
		l.Denied, l.Unknown = true, unknown
	default: // a token for some services only
		e.askDNS(briefly, at, visible)
		l.WhyNot = "it has no answer for " + l.Name + ", which ACLs do not hide: its instances may all be failing"
	}
}

// askHostsServers follows resolv.conf, where "no such name" from one server is final. A server elsewhere is asked
// only once a local one has shown that this host is meant to resolve Consul's names.
func (e *examination) askHostsServers(ctx context.Context) {
	const mostServers = 3 // the C library reads no more
	l := &e.facts.Lookup
	if l.Answers == 0 || e.node == nil || !e.node.Running {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, probe.Limit/4)
	defer cancel()
	file, _ := textfile.Read(ctx, "/etc/resolv.conf", probe.MaxStateFileBytes)
	var servers []string
	for _, line := range regexp.MustCompile(`(?m)^nameserver[ \t]+(\S+)`).FindAllStringSubmatch(file.Text, mostServers) {
		servers = append(servers, line[1])
	}
	if len(servers) < 2 {
		return
	}
	asked, spare := servers[:1], servers[1:]
	if regexp.MustCompile(`(?m)^options[^#;\n]*[ \t]rotate\b`).MatchString(file.Text) {
		asked, spare = servers, servers
	}
	ask := func(ctx context.Context, server string) *dns.Msg {
		reply, _ := dns.ExchangeContext(ctx, new(dns.Msg).SetQuestion(l.Name, dns.TypeSRV), net.JoinHostPort(server, "53"))
		return cmp.Or(reply, new(dns.Msg))
	}
	for _, server := range spare {
		ip, _ := netip.ParseAddr(server)
		if !ip.IsLoopback() && !e.prober.HostHas(ip) || len(ask(ctx, server).Answer) == 0 {
			continue
		}
		for i, reply := range cluster.Each(ctx, asked, ask) {
			if reply != nil && reply.Rcode == dns.RcodeNameError {
				l.Forwarder, l.Deniers = server, append(l.Deniers, asked[i])
			}
		}
		return
	}
}

func (e *examination) askDNS(ctx context.Context, at netip.AddrPort, service string) {
	l := &e.facts.Lookup
	l.Name = dns.Fqdn(service + ".service." + e.facts.Self.Runtime.Domain)
	var reply *dns.Msg
	var err error
	for range 2 { // a packet may be lost
		client := dns.Client{Timeout: probe.Limit / 2}
		if reply, _, err = client.ExchangeContext(ctx, new(dns.Msg).SetQuestion(l.Name, dns.TypeSRV),
			at.String()); err == nil {
			break
		}
	}
	timeout, _ := errors.AsType[net.Error](err)
	switch {
	case timeout != nil && timeout.Timeout():
		l.Failure = cluster.NoAnswerInTime
	case errors.Is(err, fs.ErrPermission):
		l.Failure = "this host's own firewall refuses to send it"
	case err != nil: // as from outside a container that does not publish it
		l.WhyNot = at.String() + " is not open to this host: " + cluster.RootCause(err).Error()
	case reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError:
		l.Failure = "it answers " + dns.RcodeToString[reply.Rcode]
	default:
		l.Answers = len(reply.Answer)
	}
}
