package consultest

import (
	"net/netip"
	"slices"
	"sync"

	"github.com/consul-join/consul-join/testutil/internal/loopback"
)

// OwnIPs says whether each agent gets an address of its own on this system.
const OwnIPs = loopback.ManyIPs

// Ports are the ports that an agent listens on.
type Ports struct {
	RPC, LAN, WAN, HTTP, HTTPS uint16
}

var defaultPorts = Ports{RPC: 8300, LAN: 8301, WAN: 8302, HTTP: 8500, HTTPS: 8501}

// SharedPorts are the ports of every agent that did not ask for its own, where
// OwnIPs is true. They are Consul's defaults unless those are taken.
func SharedPorts() (Ports, error) { return sharedPorts() }

var sharedPorts = sync.OnceValues(func() (Ports, error) { return portsOr(defaultPorts) })

// portsOr returns wanted, unless something holds one of them on every address.
// That listener would also answer for addresses that a test believes dead.
func portsOr(wanted Ports) (Ports, error) {
	ip, err := loopback.IP()
	if err != nil {
		return Ports{}, err
	}
	taken := func(port uint16) bool { return !loopback.Free(netip.AddrPortFrom(ip, port)) }
	if slices.ContainsFunc([]uint16{wanted.RPC, wanted.LAN, wanted.WAN, wanted.HTTP, wanted.HTTPS}, taken) {
		return ownPorts()
	}
	return wanted, nil
}

func ownPorts() (ports Ports, err error) {
	for _, port := range []*uint16{&ports.RPC, &ports.LAN, &ports.WAN, &ports.HTTP, &ports.HTTPS} {
		if *port, err = loopback.Port(); err != nil {
			return Ports{}, err
		}
	}
	return ports, nil
}

// UnusedAddr returns an address where an agent's LAN gossip could be, and where
// nothing listens: a dead target, or the place for a fault.
func UnusedAddr() (netip.AddrPort, error) {
	ip, err := loopback.IP()
	if err != nil {
		return netip.AddrPort{}, err
	}
	if !OwnIPs {
		port, err := loopback.Port()
		return netip.AddrPortFrom(ip, port), err
	}
	ports, err := sharedPorts()
	return netip.AddrPortFrom(ip, ports.LAN), err
}
