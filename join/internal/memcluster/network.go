package memcluster

import (
	"bytes"
	"context"
	"errors"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/report"
)

// answer is how an address treats a connection.
type answer int

const (
	refuses answer = iota
	silent         // it never accepts
	stalls         // it accepts, and says nothing
	resets         // it accepts, and hangs up
	gossips
)

// service is something other than an agent that holds an address.
type service struct {
	answer   answer
	backends []netip.AddrPort // of a load balancer
}

// destination is where one connection ends up.
type destination struct {
	answer answer
	agent  *Agent // set when it gossips, or will once its pause ends
	pool   cluster.Pool
}

// Silence makes an address drop connections without a word. An address that
// nothing holds refuses them.
func (w *World) Silence(addr netip.AddrPort) { w.serve(addr, service{answer: silent}) }

// Stall makes an address accept connections, and never answer.
func (w *World) Stall(addr netip.AddrPort) { w.serve(addr, service{answer: stalls}) }

// Balance puts a load balancer at an address. Each connection goes to one of
// the agents' addresses that accept it, at random. With none, it is reset.
func (w *World) Balance(addr netip.AddrPort, backends ...netip.AddrPort) {
	w.serve(addr, service{answer: resets, backends: slices.Clone(backends)})
}

// Clear undoes Silence, Stall and Balance.
func (w *World) Clear(addr netip.AddrPort) {
	w.lock()
	defer w.unlock()
	delete(w.services, addr)
	w.version++
}

func (w *World) serve(addr netip.AddrPort, s service) {
	w.lock()
	defer w.unlock()
	w.services[addr] = s
	w.version++
}

func (a *Agent) route(addr netip.AddrPort) destination {
	choices := a.routes(addr)
	return choices[a.world.draw(a.salt(callDial, addr))%uint64(len(choices))]
}

// routes gives every place where a connection to addr may end up.
func (a *Agent) routes(addr netip.AddrPort) []destination {
	s, held := a.world.services[addr]
	if !held {
		return []destination{a.routeToHost(addr)}
	}
	var open []destination
	for _, backend := range s.backends {
		if to := a.routeToHost(backend); to.answer != refuses && to.answer != silent {
			open = append(open, to)
		}
	}
	if len(open) == 0 {
		return []destination{{answer: s.answer}}
	}
	return open
}

func (a *Agent) routeToHost(addr netip.AddrPort) destination {
	host := a.world.hosts[addr.Addr()]
	if host == nil {
		return destination{answer: refuses}
	}
	port := addr.Port()
	listens := port == LANPort || host.config.Server && (port == WANPort || port == RPCPort)
	switch {
	case host.zone != a.zone || host.process == poweredOff:
		return destination{answer: silent}
	case host.process == paused && port == LANPort:
		return destination{answer: stalls, agent: host, pool: cluster.LAN}
	case host.process == paused && listens:
		return destination{answer: stalls}
	case !host.gossiping() || !listens:
		return destination{answer: refuses}
	case port == RPCPort:
		return destination{answer: resets}
	case port == WANPort:
		return destination{answer: gossips, agent: host, pool: cluster.WAN}
	}
	return destination{answer: gossips, agent: host, pool: cluster.LAN}
}

// LocalIPs implements [observe.Network].
func (a *Agent) LocalIPs() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), a.IP()}
}

// Route implements [observe.Network]. All agents are on one network.
func (a *Agent) Route(netip.Addr) (outside bool, gateway netip.Addr) { return false, netip.Addr{} }

// Dial implements [observe.Network].
func (a *Agent) Dial(ctx context.Context, _ netip.Addr, addr netip.AddrPort) (gossip.Conn, error) {
	w := a.world
	a.count(&a.counts.Dials)
	if err := sleep(ctx, w.latency(a.salt(callDial, addr))); err != nil {
		return nil, err
	}
	w.lock()
	to := a.route(addr)
	if to.answer != refuses && to.answer != silent {
		a.counts.OpenLinks++
	}
	w.unlock()
	switch to.answer {
	case refuses:
		return nil, refusal(report.CodeConnectionRefused, "connection refused")
	case silent:
		return nil, hang(ctx)
	default:
		return &link{from: a, addr: addr, to: to}, nil
	}
}

type link struct {
	from   *Agent
	addr   netip.AddrPort
	to     destination
	closed bool
}

var (
	errReset    = refusal(report.CodeDialFailed, "connection reset by peer")
	errWrongKey = refusal(report.CodeWrongGossipKey, "its gossip key is not this agent's")
	errStalled  = errors.New("stalled")
)

func (l *link) Read(ctx context.Context, keys [][]byte, _ bool) (look cluster.Look, err error) {
	w := l.from.world
	l.from.count(&l.from.counts.Reads)
	if err := w.deliver(ctx, l.to.agent, l.from.salt(callRead, l.addr)); err != nil {
		return look, err
	}
	look.Members, err = l.read(keys)
	if err == nil {
		look.Departed, look.EventClock = l.to.agent.departed(l.to.pool), l.to.agent.clock.reading()
	}
	w.unlock()
	if errors.Is(err, errStalled) {
		return look, hang(ctx)
	}
	return look, err
}

func (l *link) read(keys [][]byte) ([]cluster.Member, error) {
	host := l.to.agent
	switch {
	case l.to.answer == resets || host != nil && host.process == stopped:
		return nil, errReset
	case host == nil || host.process != running || host.zone != l.from.zone:
		return nil, errStalled
	}
	var primary []byte
	if len(keys) > 0 {
		primary = keys[0]
	}
	if !bytes.Equal(primary, host.key) {
		return nil, errWrongKey
	}
	return host.members(l.to.pool, host.inGossip), nil
}

func (l *link) Close() error {
	l.from.world.lock()
	defer l.from.world.unlock()
	if !l.closed {
		l.closed = true
		l.from.counts.OpenLinks--
	}
	return nil
}

// NewPinger implements [observe.Network]. UDP is not modelled.
func (a *Agent) NewPinger(netip.Addr, [][]byte) (*gossip.Pinger, error) {
	return nil, errors.ErrUnsupported
}
