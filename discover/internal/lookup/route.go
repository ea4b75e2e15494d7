package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/miekg/dns"
)

const (
	// patience is how long a server may be silent before the question is sent
	// again, and to the next server too.
	patience = 500 * time.Millisecond
	// longPatience is how long it may be silent before a later server's "no" stands.
	longPatience = 2 * time.Second
)

// route is the way to the DNS servers.
type route struct {
	roster *roster
	first  netip.AddrPort // net.Resolver's choice among the host's servers
	tcp    bool
}

// answer is what a question leads to, at the end of its CNAME chain.
type answer struct {
	records  []dns.RR
	cnames   []string
	absent   bool
	cutShort bool
	ttls     []uint32 // of the records, and of the CNAMEs on the way
}

// follow answers query, and asks again where a server gives only part of the chain.
func (r route) follow(ctx context.Context, query *dns.Msg, maxHops int) (answer, error) {
	query = query.Copy()
	question := &query.Question[0]
	var found answer
	for {
		reply, err := r.exchange(ctx, query)
		if err != nil {
			return found, err
		}
		asked := question.Name
		for next := aliasOf(question.Name, reply); next != ""; next = aliasOf(next, reply) {
			if len(found.cnames) == maxHops {
				return found, ErrTooManyHops
			}
			// miekg/dns has escaped whatever is not printable.
			found.cnames = append(found.cnames, strings.ToLower(strings.TrimSuffix(next, ".")))
			question.Name = next
		}
		for _, record := range reply.Answer {
			found.ttls = append(found.ttls, record.Header().Ttl)
			if h := record.Header(); h.Rrtype == question.Qtype && strings.EqualFold(h.Name, question.Name) {
				found.records = append(found.records, record)
			}
		}
		// Only a reply over TCP is still truncated here.
		found.absent, found.cutShort = reply.Rcode == dns.RcodeNameError, reply.Truncated
		if len(found.records) > 0 || found.absent || question.Name == asked || deniesRecords(reply, question.Name) {
			return found, nil
		}
	}
}

func aliasOf(name string, reply *dns.Msg) string {
	for _, record := range reply.Answer {
		if cname, ok := record.(*dns.CNAME); ok && strings.EqualFold(cname.Hdr.Name, name) {
			return cname.Target
		}
	}
	return ""
}

// deniesRecords reports whether the zone of name says that it has none of this type.
func deniesRecords(reply *dns.Msg, name string) bool {
	return slices.ContainsFunc(reply.Ns, func(record dns.RR) bool {
		return record.Header().Rrtype == dns.TypeSOA && dns.IsSubDomain(record.Header().Name, name)
	})
}

// exchange returns the first usable reply. A later server is asked once those
// before it have failed or are slow.
func (r route) exchange(ctx context.Context, query *dns.Msg) (*dns.Msg, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type outcome struct {
		server int
		reply  *dns.Msg
		err    error
	}
	servers := r.roster.order(r.first)
	outcomes := make(chan outcome, len(servers))
	failures := make([]error, len(servers))
	for asked, failed := 0, 0; failed < len(servers); {
		var slow <-chan time.Time
		if asked < len(servers) {
			go func(i int, query *dns.Msg) {
				reply, err := r.ask(ctx, servers[i], query)
				outcomes <- outcome{i, reply, err}
			}(asked, query.Copy())
			asked++
			slow = time.After(r.roster.wait)
		}
		select {
		case <-slow:
		case o := <-outcomes:
			if o.err == nil {
				for i, earlier := range servers[:o.server] {
					if failures[i] == nil {
						r.roster.demote(earlier)
					}
				}
				return o.reply, nil
			}
			failures[o.server] = o.err
			failed++
		}
	}
	if len(failures) > 1 {
		return nil, fmt.Errorf("%w, and the other servers failed too", failures[0])
	}
	return nil, failures[0]
}

func (r route) ask(ctx context.Context, server netip.AddrPort, query *dns.Msg) (*dns.Msg, error) {
	to := destination{netip.AddrPortFrom(server.Addr(), cmp.Or(server.Port(), 53)), r.tcp}
	reply, err := roundTrip(ctx, to, query)
	if err == nil && reply.Rcode == dns.RcodeFormatError && query.IsEdns0() != nil {
		query.Extra = nil // an old server that knows no EDNS0
		reply, err = roundTrip(ctx, to, query)
	}
	if err == nil && reply.Truncated && !to.tcp {
		to.tcp = true
		reply, err = roundTrip(ctx, to, query)
	}

	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno // without the socket's addresses
	}
	switch {
	case err != nil && (ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded)):
		return nil, fmt.Errorf("no answer from DNS server %s", to)
	case err != nil:
		return nil, fmt.Errorf("DNS server %s: %w", to, err)
	case reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError:
		return nil, fmt.Errorf("DNS server %s answered %s", to, cmp.Or(dns.RcodeToString[reply.Rcode], "with an unknown error"))
	case isReferral(reply):
		return nil, fmt.Errorf("DNS server %s does not resolve names outside its own zones", to)
	}
	return reply, nil
}

func isReferral(reply *dns.Msg) bool {
	return reply.Rcode == dns.RcodeSuccess && len(reply.Answer) == 0 && !reply.Authoritative && !reply.RecursionAvailable &&
		!deniesRecords(reply, reply.Question[0].Name)
}
