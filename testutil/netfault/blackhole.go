package netfault

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"
)

// Hole is an address that never answers a dial, like a host that is switched off.
type Hole struct {
	addr    netip.AddrPort
	sockets []io.Closer
}

// StartBlackHole makes addr silent without a firewall: the kernel drops new
// connections to a listener whose queue is full.
func StartBlackHole(addr netip.AddrPort) (*Hole, error) {
	listener, err := listen(addr)
	if err != nil {
		return nil, err
	}
	h := &Hole{addr: addrOf(listener), sockets: []io.Closer{listener}}
	if err := h.fill(listener); err != nil {
		h.Close()
		return nil, fmt.Errorf("black hole at %s: %w", h.addr, err)
	}
	return h, nil
}

func (h *Hole) fill(listener *net.TCPListener) error {
	capacity, err := shrinkQueue(listener)
	if err != nil {
		return err
	}
	for range capacity {
		conn, err := net.DialTimeout("tcp", h.addr.String(), 2*time.Second)
		if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() && len(h.sockets) > 1 {
			return nil
		}
		if err != nil {
			return err
		}
		h.sockets = append(h.sockets, conn)
	}
	return nil
}

// Addr is the silent address.
func (h *Hole) Addr() netip.AddrPort { return h.addr }

// Close frees the address, which then refuses connections.
func (h *Hole) Close() {
	for _, socket := range h.sockets {
		socket.Close()
	}
}
