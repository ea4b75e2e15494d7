package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/consul-join/consul-join/discover/internal/lookup"
)

const (
	lookupTimeout  = 10 * time.Second // one DNS name, a template or a file
	programTimeout = 30 * time.Second // exec= or provider=
)

// Resolver finds the addresses of targets. The zero value resolves names as the
// host does. A Resolver is safe for concurrent use.
type Resolver struct {
	// DNSServers are asked instead of the host's, in order. The hosts file and
	// the search list still apply. Port 0 means 53.
	DNSServers []netip.AddrPort
	// DNSTCP asks over TCP only.
	DNSTCP bool
	// Allow, unless it is empty, drops every address outside these networks.
	Allow []netip.Prefix
	// CloudHelper is the path of consul-join-cloud. By default it is looked for
	// beside the running executable, then on PATH.
	CloudHelper string
}

// Result is what one target stood for at one moment.
type Result struct {
	// Endpoints are sorted and distinct. None is an IPv4-mapped, unspecified or
	// multicast address.
	Endpoints []Endpoint
	// Dropped are the endpoints outside Resolver.Allow.
	Dropped []Endpoint
	// CNAMEs is the chain after the target's own name, without trailing dots.
	CNAMEs []string
	// Warnings name the parts that failed or were ignored, a line each.
	Warnings []string
	// Partial is true when a listed name or an SRV host gave no address, or a DNS
	// answer was cut short. One address family failing is only a warning: many
	// servers mishandle AAAA.
	Partial bool
	// TTL is how long DNS allows this result to be kept. It is zero where a part of
	// it failed, or did not come from DNS.
	TTL time.Duration
	// Err is set exactly when Endpoints is empty. Trying again is pointless if it
	// is a [*ParseError], or matches [ErrLimit] or [ErrNoCloudHelper].
	Err error
}

// Endpoint is one address of a target.
type Endpoint struct {
	IP netip.Addr
	// Port is 0 where the target gave none.
	Port uint16
	// Via is the SRV host or listed name that led here, followed by its CNAMEs.
	Via []string
}

// Resolve finds the addresses that t stands for now. It gives a DNS name, a
// template or a file 10 seconds, and a program or a provider 30.
func (r *Resolver) Resolve(ctx context.Context, t Target) Result {
	if t == (Target{}) {
		return Result{Err: &ParseError{Problem: "the target is empty", Hint: "targets come from Parse"}}
	}
	result := r.resolve(ctx, t)
	if result.Err == nil {
		r.sift(&result)
	}
	const maxWarnings = 10
	if extra := len(result.Warnings) - maxWarnings; extra > 1 {
		result.Warnings = append(result.Warnings[:maxWarnings], fmt.Sprintf("and %d more warnings", extra))
	}
	return result
}

func (r *Resolver) resolve(ctx context.Context, t Target) Result {
	var list string
	var err error
	var whenEmpty string
	switch t.kind {
	case KindAddress:
		return Result{Endpoints: []Endpoint{{IP: t.ip, Port: t.port}}}
	case KindInvalid:
		return Result{Err: new(t.fault.Value())}
	case KindName:
		return r.resolveName(ctx, t)
	case KindSRV:
		return r.resolveSRV(ctx, t)
	case KindTemplate:
		list, err = expandTemplate(ctx, t.source.Value())
		whenEmpty = "the template matches no address of this host"
	case KindFile:
		list, err = readList(ctx, t)
		whenEmpty = "the file lists no addresses"
	case KindExec:
		list, err = runExec(ctx, t)
		whenEmpty = errNoOutput.Error()
	case KindProvider:
		list, err = r.runProvider(ctx, t)
		whenEmpty = errNoOutput.Error()
	}
	if err != nil {
		return Result{Err: err}
	}
	listed, err := parse(fromList, list)
	switch {
	case err != nil:
		return Result{Err: err}
	case len(listed) == 0:
		return Result{Err: errors.New(whenEmpty)}
	}
	result, _ := r.resolveParts(ctx, listed, t.port) // the list itself may change at any time
	return result
}

func (r *Resolver) dns() lookup.Client {
	return lookup.Client{Servers: r.DNSServers, TCP: r.DNSTCP, MaxHops: maxCNAMEHops, Timeout: lookupTimeout}
}

func (r *Resolver) resolveName(ctx context.Context, t Target) Result {
	host, err := r.dns().Host(ctx, t.source.Value())
	result := Result{CNAMEs: host.CNAMEs, Err: lookupError(err)}
	for _, ip := range host.Addrs {
		result.Endpoints = append(result.Endpoints, Endpoint{IP: ip, Port: t.port})
	}
	if host.Incomplete != nil {
		result.Warnings = []string{host.Incomplete.Error()}
	}
	if host.CutShort {
		result.noteCutShort(len(host.Addrs))
	}
	if err == nil && host.Incomplete == nil {
		result.TTL = host.TTL
	}
	return result
}

func (r *Result) noteCutShort(records int) {
	warning := fmt.Sprintf("the DNS answer was cut short after %d records, since no more fit in one message", records)
	r.Partial, r.Warnings = true, slices.Insert(r.Warnings, 0, warning)
}

func (r *Resolver) resolveSRV(ctx context.Context, t Target) Result {
	service, err := r.dns().Service(ctx, t.source.Value())
	if err != nil {
		return Result{CNAMEs: service.CNAMEs, Err: lookupError(err)}
	}
	hosts := make([]Target, len(service.Records))
	for i, record := range service.Records {
		hosts[i] = serviceHost(record.Target, cmp.Or(t.port, record.Port))
	}
	result, ttl := r.resolveParts(ctx, hosts, 0)
	result.CNAMEs, result.TTL = service.CNAMEs, min(service.TTL, ttl)
	if service.CutShort {
		result.noteCutShort(len(service.Records))
	}
	return result
}

func lookupError(err error) error {
	if errors.Is(err, lookup.ErrTooManyHops) {
		return overLimit(maxCNAMEHops, "CNAME hops: is there a loop?")
	}
	return err
}

// resolveParts resolves the members of a list side by side, and merges them.
// port goes on each endpoint that has none. It also gives the shortest of their TTLs.
func (r *Resolver) resolveParts(ctx context.Context, parts []Target, port uint16) (Result, time.Duration) {
	results := make([]Result, len(parts))
	var wg sync.WaitGroup
	for i, part := range parts {
		if part.kind == KindAddress {
			results[i] = r.resolve(ctx, part)
		} else {
			wg.Go(func() { results[i] = r.resolve(ctx, part) })
		}
	}
	wg.Wait()

	var merged Result
	var failures []error
	for i, result := range results {
		part := parts[i]
		merged.add(part, result, port)
		if result.Err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", part.label(), result.Err))
		}
	}
	if len(merged.Endpoints) > 0 {
		return merged, slices.MinFunc(results, func(a, b Result) int { return cmp.Compare(a.TTL, b.TTL) }).TTL
	}
	if others := len(failures) - 1; others > 0 {
		return Result{Warnings: merged.Warnings, Err: fmt.Errorf("%w (and %d more failed)", failures[0], others)}, 0
	}
	return Result{Err: failures[0]}, 0
}

func (r *Result) add(part Target, result Result, port uint16) {
	var via []string
	if part.kind != KindAddress {
		via = append([]string{part.label()}, result.CNAMEs...)
	}
	for _, e := range result.Endpoints {
		r.Endpoints = append(r.Endpoints, Endpoint{IP: e.IP, Port: cmp.Or(e.Port, port), Via: slices.Concat(via, e.Via)})
	}
	if warning := part.Warning(); warning != "" && port == 0 {
		r.Warnings = append(r.Warnings, warning)
	}
	for _, warning := range result.Warnings {
		r.Warnings = append(r.Warnings, part.label()+": "+warning)
	}
	if result.Err != nil {
		r.Warnings = append(r.Warnings, part.label()+": "+result.Err.Error())
	}
	r.Partial = r.Partial || result.Partial || result.Err != nil
}
