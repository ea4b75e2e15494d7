package lookup

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"

	"github.com/consul-join/consul-join/internal/textfile"
)

// roster is the servers of one look-up. One that was too slow goes to the back,
// so that it does not hold up each name of the search list in turn.
type roster struct {
	servers []netip.AddrPort
	wait    time.Duration // for one server, before the next is asked too

	mu   sync.Mutex
	slow []netip.AddrPort
}

// order starts with first, if that is valid and not known to be slow.
func (r *roster) order(first netip.AddrPort) []netip.AddrPort {
	servers := r.servers
	if at := slices.Index(servers, first); at >= 0 {
		servers = slices.Concat(servers[at:], servers[:at])
	} else if first.IsValid() {
		return []netip.AddrPort{first} // net.Resolver's default, or its copy of resolv.conf is older
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var quick, slow []netip.AddrPort
	for _, server := range servers {
		if slices.Contains(r.slow, server) {
			slow = append(slow, server)
		} else {
			quick = append(quick, server)
		}
	}
	return append(quick, slow...)
}

func (r *roster) demote(server netip.AddrPort) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.slow = append(r.slow, server)
}

// passedOver reports whether a later server has answered in a slow one's place.
func (r *roster) passedOver() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.slow) > 0
}

// hostServers reads resolv.conf, since net.Resolver names only one server at a
// time, and the next only after five seconds.
func hostServers(ctx context.Context) []netip.AddrPort {
	const maxBytes, maxServers, port = 1 << 20, 3, 53
	file, err := textfile.Read(ctx, "/etc/resolv.conf", maxBytes)
	if err != nil {
		return nil
	}
	config, err := dns.ClientConfigFromReader(strings.NewReader(file.Text))
	if err != nil {
		return nil
	}
	var servers []netip.AddrPort
	for _, text := range config.Servers {
		if ip, err := netip.ParseAddr(text); err == nil && len(servers) < maxServers {
			servers = append(servers, netip.AddrPortFrom(ip, port))
		}
	}
	return servers
}
