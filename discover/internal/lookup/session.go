package lookup

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/miekg/dns"
)

// familyGrace is how long one address family may lag behind the other. Some
// servers and firewalls never answer AAAA.
const familyGrace = time.Second

// session is one lookup: it answers net.Resolver's questions, and remembers them.
type session struct {
	client Client
	roster *roster

	mu         sync.Mutex
	candidates []*candidate // in the order of the search list
}

// candidate is the name with one suffix of the search list.
type candidate struct {
	name     string
	cnames   []string
	ttls     []uint32
	found    bool
	cutShort bool
	absent   bool             // the server says that there is no such name
	failures map[uint16]error // by type of question
	grace    *time.Timer
	late     context.Context // ends when the grace does
	giveUp   context.CancelFunc
}

func newSession(ctx context.Context, c Client, wait time.Duration) *session {
	servers := c.Servers
	if len(servers) == 0 && !c.usesSystemResolver() {
		servers = hostServers(ctx)
	}
	return &session{client: c, roster: &roster{servers: servers, wait: wait}}
}

func (s *session) resolver() *net.Resolver {
	if s.client.usesSystemResolver() {
		return net.DefaultResolver
	}
	return &net.Resolver{PreferGo: true, Dial: s.dial}
}

func (s *session) dial(ctx context.Context, network, address string) (net.Conn, error) {
	var chosen netip.AddrPort
	if len(s.client.Servers) == 0 {
		var err error
		chosen, err = netip.ParseAddrPort(address)
		if err != nil {
			return nil, err
		}
	}
	via := route{roster: s.roster, first: chosen, tcp: s.client.TCP || network == "tcp"}
	return &localConn{answer: func(query *dns.Msg) (*dns.Msg, error) { return s.answer(ctx, via, query) }}, nil
}

func (s *session) answer(ctx context.Context, via route, query *dns.Msg) (*dns.Msg, error) {
	question := query.Question[0]
	c := s.candidate(question.Name)
	if c.late.Err() != nil && s.hasFailed(c, question.Qtype) {
		return nil, c.late.Err()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.late, cancel)()

	found, err := via.follow(ctx, query, s.client.MaxHops)
	s.record(c, question.Qtype, found, err)
	if err != nil {
		return nil, err
	}
	reply := new(dns.Msg).SetReply(query)
	reply.RecursionAvailable, reply.Compress, reply.Answer = true, true, found.records
	return reply, nil
}

func (s *session) candidate(name string) *candidate {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.candidates, func(c *candidate) bool { return c.name == name }); i >= 0 {
		return s.candidates[i]
	}
	c := &candidate{name: name, failures: map[uint16]error{}}
	c.late, c.giveUp = context.WithCancel(context.Background())
	s.candidates = append(s.candidates, c)
	return c
}

func (s *session) hasFailed(c *candidate, qtype uint16) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return c.failures[qtype] != nil
}

func (s *session) record(c *candidate, qtype uint16, found answer, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Where the families take different chains, A's is the one shown.
	if len(found.records) > 0 && (!c.found || qtype == dns.TypeA) || !c.found && len(found.cnames) > len(c.cnames) {
		c.cnames = found.cnames
	}
	if err != nil {
		if c.failures[qtype] == nil { // a retry may only have run out of time
			c.failures[qtype] = err
		}
		return
	}
	delete(c.failures, qtype)
	c.found = c.found || len(found.records) > 0
	c.ttls = append(c.ttls, found.ttls...)
	c.cutShort = c.cutShort || found.cutShort
	c.absent = c.absent || found.absent
	if (c.found || c.absent) && c.grace == nil {
		c.grace = time.AfterFunc(familyGrace, c.giveUp)
	}
}

func (s *session) close() {
	for _, c := range s.candidates {
		if c.grace != nil {
			c.grace.Stop()
		}
		c.giveUp()
	}
}

// chain returns the CNAMEs of the name that was found, or else of one that leads nowhere.
func (s *session) chain() []string {
	var dangling []string
	for _, c := range s.candidates {
		if c.found {
			return c.cnames
		}
		if dangling == nil {
			dangling = c.cnames
		}
	}
	return dangling
}

// ttl is the shortest of the name that was found. It is zero for the hosts file, and the system's resolver.
func (s *session) ttl() time.Duration {
	for _, c := range s.candidates {
		if c.found {
			return time.Duration(slices.Min(c.ttls)) * time.Second
		}
	}
	return 0
}

func (s *session) cutShort() bool {
	return slices.ContainsFunc(s.candidates, func(c *candidate) bool { return c.found && c.cutShort })
}

func (s *session) missingFamily() error {
	for _, c := range s.candidates {
		if err := c.failures[dns.TypeA]; c.found && err != nil {
			return fmt.Errorf("IPv4 addresses may be missing: %w", err)
		}
		if err := c.failures[dns.TypeAAAA]; c.found && err != nil {
			return fmt.Errorf("IPv6 addresses may be missing: %w", err)
		}
	}
	return nil
}

// explain says why nothing was found. A server's failure comes before notFound,
// since the name may well exist.
func (s *session) explain(ctx context.Context, err, notFound error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	for _, c := range s.candidates {
		for _, qtype := range []uint16{dns.TypeA, dns.TypeAAAA, dns.TypeSRV} {
			if failure := c.failures[qtype]; failure != nil && !c.absent {
				return failure
			}
		}
	}
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok && !dnsErr.IsNotFound && !slices.ContainsFunc(s.candidates, isAbsent) {
		return errors.New(dnsErr.Err)
	}
	return notFound
}

func isAbsent(c *candidate) bool { return c.absent }
