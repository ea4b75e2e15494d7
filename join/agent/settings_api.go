package agent

import (
	"cmp"
	"context"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/internal/hostnet"
	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
)

const (
	defaultHTTPPort = "8500"
	unixPrefix      = "unix://"
)

// API is how to reach the agent's HTTP API.
type API struct {
	// Address is "http://ip:port", "https://ip:port" or "unix:///path". Empty means 127.0.0.1:8500.
	Address string
	// Err says why the configuration gives no address.
	Err error
	// Foreign is set where [Options.Address] may be another agent's, which must not get this one's tokens.
	Foreign bool
	// CertFile and KeyFile are set only if the HTTPS API verifies its clients.
	TLSFiles
	// ServerName is a name in the agent's certificate. It is set only if that does not cover the address in use.
	ServerName string
}

func (p *Profile) interpretAPI(ctx context.Context) {
	p.listeners, p.API.Err = p.findListeners(ctx)
	if p.API.Err == nil && p.listeners[0].file != "" {
		p.API.Address, p.Origins.APIAddress = p.listeners[0].url(), p.listeners[0].file
	}
}

// fitAPI relates the settings to the address that will be dialled, once that is settled.
func (p *Profile) fitAPI(ctx context.Context) {
	inUse := cmp.Or(p.options.Address, parseURL(cmp.Or(p.API.Address, usualAPI)))
	// The search takes an agent only if it is at this very address.
	searchedFor := p.Source != Nowhere && p.Source != Program
	switch {
	case searchedFor || p.Coverage == NoFiles || p.options.BeforeStart:
	case p.Source == Program && len(p.options.ConfigDirs) == 0 && p.API.Err == nil:
		p.API.Foreign = !p.Serves(ctx, inUse)
	default:
		p.API.Foreign = inUse.String() != p.API.Address && !surelyOnThisHost(inUse)
	}
	p.RPC.Known, p.RPC.AutoTLS = p.Known(), p.RPC.AutoTLS && !p.API.Foreign
	if p.API.Foreign || p.API.Err != nil {
		return
	}
	name, origin, isAddress := p.serverName(ctx)
	if !isAddress || searchedFor && name != inUse.Hostname() {
		p.API.ServerName, p.Origins.ServerName = name, origin
	}
}

// surelyOnThisHost trusts no name but localhost, since DNS could send any other elsewhere.
func surelyOnThisHost(address *url.URL) bool {
	if address.Scheme == "unix" || strings.EqualFold(address.Hostname(), "localhost") {
		return true
	}
	ip, err := parseIP(address.Hostname())
	return err == nil && (ip.IsUnspecified() || isOwn(ip))
}

// listener is one place where the agent serves its API.
type listener struct {
	tls    bool
	addr   netip.AddrPort // to dial
	bound  netip.AddrPort
	socket string // a path, in place of addr
	file   string // empty if Consul's defaults alone give this listener
}

func (l listener) url() string {
	if l.socket != "" {
		return unixPrefix + l.socket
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
	switch {
	case loopback && !l.tls:
		return 0
	case onHost && !l.tls:
		return 1
	case l.socket != "":
		return 2
	case loopback:
		return 3
	case onHost:
		return 4
	case l.tls:
		return 5
	}
	return 6
}

// findListeners returns at least one listener, the best first.
func (p *Profile) findListeners(ctx context.Context) ([]listener, error) {
	ctx, cancel := context.WithTimeout(ctx, consulconfig.TemplateTimeout)
	defer cancel()

	httpPort := cmp.Or(p.config.Get(consulconfig.HTTPPort), consulconfig.Setting{Value: defaultHTTPPort})
	httpsPort := p.config.Get(consulconfig.HTTPSPort)
	if httpPort.Port() == 0 && httpsPort.Port() == 0 {
		return nil, httpPort.Errorf("ports.http is disabled and ports.https is not enabled, so the agent has no API; " +
			"enable one of them")
	}
	plain, err := p.listenersOn(ctx, consulconfig.HTTPAddr, httpPort)
	if err != nil {
		return nil, err
	}
	secure, err := p.listenersOn(ctx, consulconfig.HTTPSAddr, httpsPort)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(plain, secure)
	if len(all) == 0 {
		return nil, p.config.Get(consulconfig.HTTPSAddr).Errorf("the only API is HTTPS on a Unix socket, " +
			"which is not supported; add an IP address to addresses.https")
	}
	if len(all) > 1 {
		local := hostnet.Addrs()
		slices.SortStableFunc(all, func(a, b listener) int { return cmp.Compare(a.rank(local), b.rank(local)) })
	}
	// An HTTPS port makes the files the source even of a default HTTP address.
	all[0].file = cmp.Or(all[0].file, httpsPort.File)
	return all, nil
}

// listenersOn follows Consul: a disabled port turns off its sockets too.
func (p *Profile) listenersOn(ctx context.Context, k consulconfig.Key, port consulconfig.Setting) ([]listener, error) {
	if port.Port() == 0 {
		return nil, nil
	}
	source, words, err := p.apiAddresses(ctx, k)
	if err != nil {
		return nil, err
	}
	var listeners []listener
	for _, word := range words {
		l := listener{tls: k == consulconfig.HTTPSAddr, file: cmp.Or(source.File, port.File)}
		if path, isSocket := strings.CutPrefix(word, unixPrefix); isSocket && path != "" {
			l.socket = consulconfig.Within(p.config.WorkDir, path)
			if !l.tls {
				listeners = append(listeners, l)
			}
			continue
		}
		ip, err := parseIP(word)
		if err != nil {
			return nil, source.Errorf("%s must hold IP addresses without ports, or unix:// paths, "+
				"with spaces between them", source.Key)
		}
		l.bound, l.addr = netip.AddrPortFrom(ip, port.Port()), netip.AddrPortFrom(dialable(ip), port.Port())
		listeners = append(listeners, l)
	}
	return listeners, nil
}

// apiAddresses lets client_addr stand in where a protocol has no address of its own.
func (p *Profile) apiAddresses(ctx context.Context, k consulconfig.Key) (consulconfig.Setting, []string, error) {
	source := p.config.Get(k)
	words, err := source.Words(ctx)
	if err != nil || len(words) > 0 {
		return source, words, err
	}
	source, isSet := p.config.Lookup(consulconfig.ClientAddr)
	if !isSet {
		source.Value = "127.0.0.1"
	}
	words, err = source.Words(ctx)
	if err == nil && len(words) == 0 {
		err = source.Errorf("client_addr gives no address on this host, so the agent has no API; correct it")
	}
	return source, words, err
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
