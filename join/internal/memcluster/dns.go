package memcluster

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/consul-join/consul-join/discover"
)

// LookupLimit is how long the real resolver waits for a name.
const LookupLimit = 10 * time.Second

// Record is what a name stands for. Without IPs, the name does not exist.
type Record struct {
	IPs     []netip.Addr
	Partial bool          // a part of the look-up failed
	Err     error         // all of it failed
	Delay   time.Duration // a host name gives up after 10 s
}

// SetName sets the record of a host name, or of any other target that is not
// an address, as [discover.Target.String] writes it.
func (w *World) SetName(name string, record Record) {
	w.lock()
	defer w.unlock()
	record.IPs = slices.Compact(slices.SortedFunc(slices.Values(record.IPs), netip.Addr.Compare))
	w.names[name] = record
	w.version++
}

// Lookups returns how often a name has been looked up.
func (w *World) Lookups(name string) int {
	w.lock()
	defer w.unlock()
	return w.lookups[name]
}

// Resolve implements [observe.Resolver]. It answers with the record as it was
// when the look-up began.
func (w *World) Resolve(ctx context.Context, target discover.Target) discover.Result {
	name, port := target.String(), uint64(0)
	switch target.Kind() {
	case discover.KindAddress:
		return new(discover.Resolver).Resolve(ctx, target)
	case discover.KindName:
		if host, digits, found := strings.Cut(name, ":"); found {
			name = host
			port, _ = strconv.ParseUint(digits, 10, 16) // Parse has checked it
		}
	default:
	}
	w.lock()
	w.lookups[name]++
	record := w.names[name]
	w.unlock()

	if target.Kind() == discover.KindName && record.Delay > LookupLimit {
		record = Record{Delay: LookupLimit, Err: errors.New("no answer from DNS in 10s")}
	}
	if err := sleep(ctx, record.Delay+w.latency(saltOf([]byte(name)))); err != nil {
		return discover.Result{Err: err}
	}
	switch {
	case record.Err != nil:
		return discover.Result{Err: record.Err}
	case len(record.IPs) == 0:
		return discover.Result{Err: errors.New("no such name")}
	}
	result := discover.Result{Partial: record.Partial, Endpoints: make([]discover.Endpoint, len(record.IPs))}
	for i, ip := range record.IPs {
		result.Endpoints[i] = discover.Endpoint{IP: ip, Port: uint16(port)}
	}
	return result
}
