package consulconfig

import (
	"cmp"
	"context"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/internal/hostnet"
)

const (
	defaultHTTPPort = 8500
	unixPrefix      = "unix://"
)

// listener is one place where the agent serves its API.
type listener struct {
	tls    bool
	addr   netip.AddrPort // to dial
	bound  netip.AddrPort
	socket string // a unix:// URL, in place of addr
	file   string // empty if Consul's defaults alone give this listener
}

func (l listener) url() string {
	if l.socket != "" {
		return l.socket
	}
	u := url.URL{Scheme: "http", Host: l.addr.String()}
	if l.tls {
		u.Scheme = "https"
	}
	return u.String()
}

// rank is lower for a listener that is nearer and needs less set-up. Off this
// host TLS comes first, because a token would cross the network.
func (l listener) rank(local []netip.Addr) int {
	loopback := l.addr.Addr().IsLoopback()
	onHost := slices.Contains(local, l.addr.Addr().WithZone(""))
	return slices.Index([]bool{
		loopback && !l.tls,
		onHost && !l.tls,
		l.socket != "",
		loopback,
		onHost,
		l.tls,
		true,
	}, true)
}

// listeners returns at least one listener, the best first.
func (s settings) listeners(ctx context.Context) ([]listener, error) {
	ctx, cancel := context.WithTimeout(ctx, templateTimeout)
	defer cancel()

	httpPort, set := s.scalars[keyHTTPPort]
	if !set {
		httpPort.port = defaultHTTPPort
	}
	httpsPort := s.scalars[keyHTTPSPort]
	if httpPort.port == 0 && httpsPort.port == 0 {
		return nil, httpPort.errorf("ports.http is disabled and ports.https is not enabled, so the agent has no API; enable one of them")
	}
	plain, err := s.listenersOn(ctx, keyHTTPAddr, httpPort)
	if err != nil {
		return nil, err
	}
	secure, err := s.listenersOn(ctx, keyHTTPSAddr, httpsPort)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(plain, secure)
	if len(all) == 0 {
		return nil, s.scalars[keyHTTPSAddr].errorf("the only API is HTTPS on a Unix socket, which is not supported; add an IP address to %s", keyHTTPSAddr)
	}
	if len(all) > 1 {
		local := hostnet.Addrs()
		slices.SortStableFunc(all, func(a, b listener) int { return cmp.Compare(a.rank(local), b.rank(local)) })
	}
	// An HTTPS port makes the files the source even of a default HTTP address.
	all[0].file = cmp.Or(all[0].file, httpsPort.file)
	return all, nil
}

// listenersOn follows Consul: a disabled port turns off its sockets too, and
// client_addr stands in where the protocol has no address of its own.
func (s settings) listenersOn(ctx context.Context, addrKey key, port scalar) ([]listener, error) {
	if port.port == 0 {
		return nil, nil
	}
	source := s.scalars[addrKey]
	words, err := source.expand(ctx)
	if err != nil {
		return nil, err
	}
	if len(words) == 0 {
		var set bool
		if source, set = s.scalars[keyClientAddr]; !set {
			source.text = "127.0.0.1"
		}
		if words, err = source.expand(ctx); err != nil {
			return nil, err
		}
		if len(words) == 0 {
			return nil, source.errorf("%s gives no address on this host, so the agent has no API; correct it", keyClientAddr)
		}
	}
	var found []listener
	for _, word := range words {
		l := listener{tls: addrKey == keyHTTPSAddr, file: cmp.Or(source.file, port.file)}
		if len(word) > len(unixPrefix) && strings.HasPrefix(word, unixPrefix) {
			if l.socket = unixPrefix + within(s.workDir, word[len(unixPrefix):]); !l.tls {
				found = append(found, l)
			}
			continue
		}
		ip, err := netip.ParseAddr(strings.Trim(word, "[]"))
		if err != nil {
			return nil, source.errorf("%s must hold IP addresses without ports, or unix:// paths, with spaces between them", source.key)
		}
		l.bound = netip.AddrPortFrom(ip.Unmap(), port.port)
		l.addr = netip.AddrPortFrom(dialable(ip.Unmap()), port.port)
		found = append(found, l)
	}
	return found, nil
}

// dialable turns "every address" into loopback. A listener on :: takes IPv4
// too, which matters in a container that has no ::1.
func dialable(ip netip.Addr) netip.Addr {
	switch {
	case !ip.IsUnspecified():
		return ip
	case ip.Is6() && slices.Contains(hostnet.Addrs(), netip.IPv6Loopback()):
		return netip.IPv6Loopback()
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}
