// Package lookup resolves DNS names as the host does, and shows the CNAME chain.
//
// net.Resolver decides which questions to ask: it knows the hosts file, the
// search list and the host's servers. This package carries those questions to
// the servers, so it sees each answer without asking twice, and can repair what
// net.Resolver stumbles on: a CNAME without its address, a silent address
// family, and a read that can't be cancelled.
package lookup

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"time"
)

var (
	// ErrTooManyHops reports a CNAME chain longer than Client.MaxHops, or a loop.
	ErrTooManyHops = errors.New("too many CNAME hops")

	errNoHost    = errors.New("no such host")
	errNoService = errors.New("no SRV records")
)

// Client looks up names.
type Client struct {
	Servers []netip.AddrPort // replace the host's, unless empty
	TCP     bool             // never use UDP
	MaxHops int              // the longest CNAME chain
	Timeout time.Duration    // for one name
}

// Host is the answer for a host name. CNAMEs may be set even when the lookup failed.
type Host struct {
	Addrs      []netip.Addr
	CNAMEs     []string
	Incomplete error // why one address family may be missing
	CutShort   bool  // the records did not fit in one message
	TTL        time.Duration
}

// Service is the answer for an SRV name.
type Service struct {
	Records  []*net.SRV
	CNAMEs   []string
	CutShort bool
	TTL      time.Duration
}

// Host returns the IPv4 and IPv6 addresses of name.
func (c Client) Host(ctx context.Context, name string) (Host, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	// Unlike LookupNetIP, this keeps one family's answer when time runs out.
	s, texts, err := search(ctx, c, func(r *net.Resolver) ([]string, error) { return r.LookupHost(ctx, name) })
	var host Host
	for _, text := range texts {
		if ip, err := netip.ParseAddr(text); err == nil {
			host.Addrs = append(host.Addrs, ip)
		}
	}
	host.CNAMEs, host.CutShort, host.TTL = s.chain(), s.cutShort(), s.ttl()
	if len(host.Addrs) == 0 {
		return host, s.explain(ctx, err, errNoHost)
	}
	host.Incomplete = s.missingFamily()
	return host, nil
}

// Service returns the SRV records of name, in the order of their hosts.
func (c Client) Service(ctx context.Context, name string) (Service, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	s, records, err := search(ctx, c, func(r *net.Resolver) ([]*net.SRV, error) {
		_, records, err := r.LookupSRV(ctx, "", "", name)
		return records, err
	})
	// The host "." means that the service is not offered.
	records = slices.DeleteFunc(records, func(r *net.SRV) bool { return r.Target == "." })
	slices.SortFunc(records, func(a, b *net.SRV) int { return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(a.Port, b.Port)) })
	service := Service{Records: records, CNAMEs: s.chain(), CutShort: s.cutShort(), TTL: s.ttl()}
	if len(records) == 0 {
		return service, s.explain(ctx, err, errNoService)
	}
	return service, nil
}

// search runs one look-up. A spare server may not know the private names that a
// slow one before it does, so its "no" is checked with more patience.
func search[T any](ctx context.Context, c Client, ask func(*net.Resolver) ([]T, error)) (*session, []T, error) {
	try := func(wait time.Duration) (*session, []T, error) {
		s := newSession(ctx, c, wait)
		defer s.close()
		found, err := ask(s.resolver())
		return s, found, err
	}
	s, found, err := try(patience)
	if len(found) > 0 || !s.roster.passedOver() || ctx.Err() != nil {
		return s, found, err
	}
	if again, late, err := try(longPatience); len(late) > 0 {
		return again, late, err
	}
	return s, nil, err
}

// usesSystemResolver is true where resolv.conf does not tell the whole story,
// as with a VPN's own domains. The system's resolver shows no CNAME chain.
func (c Client) usesSystemResolver() bool {
	return (runtime.GOOS == "darwin" || runtime.GOOS == "windows") && len(c.Servers) == 0 && !c.TCP
}
