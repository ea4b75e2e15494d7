package agent

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/consul-join/consul-join/internal/account"
	"github.com/consul-join/consul-join/internal/hostnet"
)

const usualAPI = "http://127.0.0.1:8500"

// endpoint is the address of an API, and what listens there.
type endpoint struct {
	socket
	name  string
	path  string           // of a Unix socket
	addrs []netip.AddrPort // none unless all are this host's
}

// socket is a listener.
type socket struct {
	owned bool // it exists, and uid is known
	uid   int
	inode uint64 // zero for a Unix socket
}

func (e endpoint) String() string   { return e.name }
func (e endpoint) onThisHost() bool { return e.path != "" || len(e.addrs) > 0 }

func parseURL(text string) *url.URL {
	if path, is := strings.CutPrefix(text, "unix://"); is {
		return &url.URL{Scheme: "unix", Path: path}
	}
	if address, err := url.Parse(text); err == nil {
		return address
	}
	return &url.URL{}
}

func listens(ctx context.Context, api string) bool { return locate(ctx, parseURL(api)).owned }

func locate(ctx context.Context, api *url.URL) endpoint {
	if api.Scheme == "unix" {
		e := endpoint{name: api.Path, path: api.Path}
		if info, err := os.Stat(api.Path); err == nil {
			e.uid, e.owned = account.Owner(info)
		}
		return e
	}
	e := endpoint{name: api.Host}
	port, err := strconv.ParseUint(api.Port(), 10, 16)
	if err != nil {
		port = map[string]uint64{"http": 80, "https": 443}[api.Scheme]
	}
	for _, ip := range addressesOf(ctx, api.Hostname()) {
		ip = ip.Unmap()
		if ip.IsUnspecified() {
			ip = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		}
		if !isOwn(ip) {
			return endpoint{name: api.Host}
		}
		addr := netip.AddrPortFrom(ip, uint16(port))
		e.addrs = append(e.addrs, addr)
		if !e.owned {
			e.socket = listenerAt(addr)
		}
	}
	return e
}

func addressesOf(ctx context.Context, host string) []netip.Addr {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}
	}
	if strings.EqualFold(host, "localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // the client reports a failure
	return ips
}

func isOwn(ip netip.Addr) bool {
	return ip.IsLoopback() || slices.Contains(hostnet.Addrs(), ip.WithZone(""))
}

// Serves reports whether the agent's configuration has its API at an address.
func (p *Profile) Serves(ctx context.Context, api *url.URL) bool {
	return p.found != nil && locate(ctx, api).servedBy(p)
}

// servedBy reports whether an agent's configuration has it listen here.
func (e endpoint) servedBy(agent *Profile) bool {
	return slices.ContainsFunc(agent.listeners, func(l listener) bool {
		if l.socket != "" {
			return l.socket == e.path
		}
		return slices.ContainsFunc(e.addrs, func(addr netip.AddrPort) bool {
			return addr == l.bound || addr.Port() == l.bound.Port() && l.bound.Addr().IsUnspecified()
		})
	})
}
