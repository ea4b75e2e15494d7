// Package loopback hands out loopback addresses and ports that no other test
// process is using. Nothing is handed out twice in a process, so an address
// that a test has killed stays dead.
//
// A process claims a block by holding a socket, which the kernel releases
// however the process ends.
package loopback

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"runtime"
	"sync"
)

// ManyIPs says whether all of 127.0.0.0/8 works without setting anything up.
const ManyIPs = runtime.GOOS == "linux"

// Localhost is the loopback address that every system has.
var Localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})

const (
	claimAttempts = 500

	// Private ports lie below every system's ephemeral range.
	firstPort     = 20000
	portsPerBlock = 20
	portBlocks    = 600
)

var pool struct {
	sync.Mutex
	claims []io.Closer // kept, or the collector would close them
	ips    []netip.Addr
	ports  []uint16
}

// IP returns an address of the caller's own, or Localhost without ManyIPs.
func IP() (netip.Addr, error) {
	if !ManyIPs {
		return Localhost, nil
	}
	pool.Lock()
	defer pool.Unlock()
	if len(pool.ips) == 0 {
		if err := claimIPs(); err != nil {
			return netip.Addr{}, err
		}
	}
	ip := pool.ips[0]
	pool.ips = pool.ips[1:]
	return ip, nil
}

func claimIPs() (err error) {
	for range claimAttempts {
		second, third := byte(16+rand.IntN(224)), byte(rand.IntN(256))
		var claim net.Listener
		claim, err = net.Listen("unix", fmt.Sprintf("@consul-join-test/127.%d.%d", second, third))
		if err != nil {
			continue
		}
		pool.claims = append(pool.claims, claim)
		for host := byte(1); host < 255; host++ {
			pool.ips = append(pool.ips, netip.AddrFrom4([4]byte{127, second, third, host}))
		}
		return nil
	}
	return fmt.Errorf("claim a block of loopback addresses: %w", err)
}

// Port returns a port of the caller's own, on every address.
func Port() (uint16, error) {
	pool.Lock()
	defer pool.Unlock()
	for range claimAttempts {
		if len(pool.ports) == 0 {
			claimPorts()
			continue
		}
		port := pool.ports[0]
		pool.ports = pool.ports[1:]
		if Free(netip.AddrPortFrom(Localhost, port)) {
			return port, nil
		}
	}
	return 0, errors.New("no free loopback port")
}

func claimPorts() {
	first := uint16(firstPort + portsPerBlock*rand.IntN(portBlocks))
	claim, err := net.Listen("tcp", netip.AddrPortFrom(Localhost, first).String())
	if err != nil {
		return
	}
	pool.claims = append(pool.claims, claim)
	for port := first + 1; port < first+portsPerBlock; port++ {
		pool.ports = append(pool.ports, port)
	}
}

// Free says whether addr can be bound for both TCP and UDP.
func Free(addr netip.AddrPort) bool {
	tcp, err := net.Listen("tcp", addr.String())
	if err != nil {
		return false
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", addr.String())
	if err != nil {
		return false
	}
	defer udp.Close()
	return true
}
