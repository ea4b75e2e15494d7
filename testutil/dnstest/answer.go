package dnstest

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/miekg/dns"
)

// Fault is a way in which real DNS servers misbehave.
type Fault int

const (
	// FaultNone answers properly.
	FaultNone Fault = iota
	// FaultServFail answers SERVFAIL.
	FaultServFail
	// FaultSilent never answers.
	FaultSilent
	// FaultBareCNAME gives a CNAME without what it points to, as an
	// authoritative server does for a name in another zone.
	FaultBareCNAME
	// FaultTruncate gives only empty, truncated answers over UDP.
	FaultTruncate
	// FaultThreeRecords gives at most three records over UDP and does not mark
	// the answer truncated, as Consul's own DNS does.
	FaultThreeRecords
	// FaultServFailAAAA answers SERVFAIL to IPv6 questions only.
	FaultServFailAAAA
	// FaultSilentAAAA never answers IPv6 questions.
	FaultSilentAAAA
	// FaultSlow answers after 0.8 s.
	FaultSlow
	// FaultNoise sends a scrap, half of the answer, and the answer to another
	// question, before the answer itself.
	FaultNoise
)

// maxChain ends a CNAME loop.
const maxChain = 64

func (s *Server) handle(w dns.ResponseWriter, query *dns.Msg) {
	udp := w.LocalAddr().Network() == "udp"
	fault := s.faultFor(query.Question[0].Name) // dns.Server rejects any other count
	reply := s.reply(query, udp, fault)
	switch {
	case reply == nil:
		return
	case fault == FaultSlow:
		time.Sleep(800 * time.Millisecond)
	case fault == FaultNoise && udp:
		packed, _ := reply.Pack()
		_, _ = w.Write(packed[:3])
		_, _ = w.Write(packed[:len(packed)-3])
		other := reply.Copy()
		other.Question[0].Name = "other.test."
		_ = w.WriteMsg(other)
	}
	_ = w.WriteMsg(reply) // the client may have gone
}

func (s *Server) faultFor(name string) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.nameFaults[dns.CanonicalName(name)], s.fault)
}

// reply returns nil for silence.
func (s *Server) reply(query *dns.Msg, udp bool, fault Fault) *dns.Msg {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queries++

	q := query.Question[0]
	reply := new(dns.Msg).SetReply(query)
	reply.RecursionAvailable = true
	switch ipv6 := q.Qtype == dns.TypeAAAA; {
	case fault == FaultSilent, fault == FaultSilentAAAA && ipv6:
		return nil
	case fault == FaultServFail, fault == FaultServFailAAAA && ipv6:
		reply.Rcode = dns.RcodeServerFailure
		return reply
	case fault == FaultTruncate && udp:
		reply.Truncated = true
		return reply
	}

	reply.Answer, reply.Rcode = s.records(q, fault != FaultBareCNAME)
	if last := len(reply.Answer) - 1; last < 0 || reply.Answer[last].Header().Rrtype != q.Qtype && fault != FaultBareCNAME {
		// A zone's SOA record marks "there is none", as against "ask elsewhere".
		reply.Ns = []dns.RR{&dns.SOA{Hdr: dns.RR_Header{Name: ".", Rrtype: dns.TypeSOA, Class: dns.ClassINET}, Ns: ".", Mbox: "."}}
	}
	if fault == FaultThreeRecords && udp {
		reply.Answer = reply.Answer[:min(3, len(reply.Answer))]
	}
	size := dns.MinMsgSize
	if opt := query.IsEdns0(); opt != nil {
		size = int(opt.UDPSize())
		reply.SetEdns0(opt.UDPSize(), false)
	}
	if !udp {
		size = dns.MaxMsgSize
	}
	reply.Truncate(size)
	return reply
}

func (s *Server) records(q dns.Question, followCNAMEs bool) (answer []dns.RR, rcode int) {
	name := q.Name
	header := func(rrtype uint16) dns.RR_Header {
		return dns.RR_Header{Name: name, Rrtype: rrtype, Class: dns.ClassINET, Ttl: s.ttls[dns.CanonicalName(name)]}
	}
	for {
		target, ok := s.cnames[dns.CanonicalName(name)]
		if !ok {
			break
		}
		answer = append(answer, &dns.CNAME{Hdr: header(dns.TypeCNAME), Target: target})
		if !followCNAMEs || q.Qtype == dns.TypeCNAME || len(answer) == maxChain {
			return answer, dns.RcodeSuccess
		}
		name = target
	}

	ips, srvs := s.addrs[dns.CanonicalName(name)], s.srvs[dns.CanonicalName(name)]
	if len(ips)+len(srvs) == 0 {
		return answer, dns.RcodeNameError
	}
	for _, ip := range ips {
		if rrtype(ip) != q.Qtype {
			continue
		}
		if ip.Is4() {
			answer = append(answer, &dns.A{Hdr: header(dns.TypeA), A: ip.AsSlice()})
		} else {
			answer = append(answer, &dns.AAAA{Hdr: header(dns.TypeAAAA), AAAA: ip.AsSlice()})
		}
	}
	if q.Qtype == dns.TypeSRV {
		for _, srv := range srvs {
			answer = append(answer, &dns.SRV{Hdr: header(dns.TypeSRV), Target: dns.Fqdn(srv.Host), Port: srv.Port})
		}
	}
	return answer, dns.RcodeSuccess
}

func rrtype(ip netip.Addr) uint16 {
	if ip.Is4() {
		return dns.TypeA
	}
	return dns.TypeAAAA
}
