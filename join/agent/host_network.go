package agent

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	"github.com/consul-join/consul-join/join/report"
)

func (p *Profile) addresses(ports []port) (found []report.Finding) {
	var tried []netip.Addr
	for _, port := range ports {
		ip := port.addr.Addr()
		if slices.Contains(tried, ip) {
			continue
		}
		tried = append(tried, ip)
		// On a port of the system's choice, so that an agent which starts now is not in the way.
		conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(ip, 0)))
		if err == nil {
			_ = conn.Close()
		} else if errors.Is(err, syscall.EADDRNOTAVAIL) {
			found = append(found, obstacle("set "+port.addrSetting+" to one of this host's addresses; "+
				"a public address or a NAT's belongs in advertise_addr",
				"%s is %s, which this host does not have", port.addrSetting, ip)...)
		}
	}
	if !p.picksAddress() {
		return found
	}
	const fix = "set bind_addr, or advertise_addr, to the address at which the other members reach this host"
	switch private := privateAddresses(); {
	case len(private) == 0:
		return append(found, obstacle(fix, "there is no bind_addr, and this host has no private IPv4 address to take%s",
			p.unlessAFlag())...)
	case len(private) > 1:
		return append(found, obstacle(fix, "there is no bind_addr, and this host has several private addresses: %s%s",
			strings.Join(private, ", "), p.unlessAFlag())...)
	}
	return found
}

// privateAddresses are those among which Consul must choose. Loopback counts only where no other interface has
// an address.
func privateAddresses() (private []string) {
	byKind := map[bool][]net.Addr{}
	interfaces, _ := net.Interfaces()
	for _, each := range interfaces {
		if addrs, _ := each.Addrs(); each.Flags&net.FlagUp != 0 {
			loopback := each.Flags&net.FlagLoopback != 0
			byKind[loopback] = append(byKind[loopback], addrs...)
		}
	}
	for _, addr := range byKind[len(byKind[false]) == 0] {
		prefix, _ := netip.ParsePrefix(addr.String())
		ip := prefix.Addr()
		reserved := slices.ContainsFunc([]string{"100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24"}, func(block string) bool {
			return netip.MustParsePrefix(block).Contains(ip)
		})
		if ip.Is4() && (ip.IsPrivate() || ip.IsLoopback() || ip.IsLinkLocalUnicast() || reserved) {
			private = append(private, ip.String())
		}
	}
	return private
}

// openPort is a socket that listens.
type openPort struct {
	addr  netip.AddrPort
	udp   bool
	inode uint64
}

func (s openPort) blocks(port port) bool {
	own, other := port.addr.Addr(), s.addr.Addr()
	return s.addr.Port() == port.addr.Port() && (port.udp || !s.udp) &&
		(own == other || own.IsUnspecified() || other.IsUnspecified())
}

// takenPorts reads the system's table. A bind of its own could be what makes a starting agent fail.
func (p *Profile) takenPorts(ports []port) (found []report.Finding) {
	sockets := listening()
	for _, port := range ports {
		i := slices.IndexFunc(sockets, func(s openPort) bool { return s.blocks(port) })
		if i < 0 {
			continue
		}
		who := "another process"
		if pid, name := holder(sockets[i]); p.RPC.AutoTLS && (pid == 0 || strings.Contains(name, "consul")) {
			return nil // it may be this agent, which waits for its certificate
		} else if pid != 0 {
			who = fmt.Sprintf("process %d (%s)", pid, name)
		}
		fix := "if that process needs the port, give Consul another with " + port.setting +
			". If it does not, move it to another port, or stop it"
		found = append(found, obstacle(fix, "%s (%s) is taken by %s", port.addr, port.setting, who)...)
	}
	if len(found) == len(ports) {
		return nil // it is the agent itself, under a user whose processes are hidden
	}
	return found
}
