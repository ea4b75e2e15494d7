package diagnose

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Survey is what was seen of any number of pools, from outside.
type Survey struct {
	Kind cluster.Pool
	// Observer has the gossip ports of the agent beside the survey, and
	// the datacenter that a pool must be in, where those are known.
	Observer   cluster.Self
	Targets    []netip.AddrPort
	Unresolved []Problem
	// Looks keep only the servers of each list, and who is at the address. The rest are in Pools, once.
	Looks   map[netip.AddrPort]cluster.Look
	Pools   []*Surveyed
	HasKeys bool
	NoPings string // why none was sent, if that is so
}

// Surveyed is a pool as all the looks into it show it. On the WAN it spans datacenters.
type Surveyed struct {
	Pool
	ReadAt []netip.AddrPort
	Reach  []cluster.Reach
	Paths  []cluster.Path
	// NoPaths says why the servers did not probe each other, where pings were sent.
	NoPaths string

	onWAN  bool
	met    int            // the most alive servers that one list had
	byName map[string]int // into Members
}

// Add takes in a look. Lists that have an alive member in common are of one
// pool, so the sides of a partition are apart once they have noticed it.
func (s *Survey) Add(look cluster.Look) {
	if look.Outcome == cluster.LookRead {
		if wrong := Admission(&s.Observer, s.Kind, look); wrong != nil {
			look = cluster.Look{Addr: look.Addr, Outcome: cluster.LookUnreadable, Failure: wrong}
		} else {
			look.Members = slices.Concat(look.Members, look.Departed)
			s.place(look)
		}
	}
	look.Departed = nil
	look.Members = cluster.MembersWhere(look.Members, func(m *cluster.Member) bool {
		return m.IsServer() || m.Addr == look.Addr
	})
	if s.Looks == nil {
		s.Looks = map[netip.AddrPort]cluster.Look{}
	}
	s.Looks[look.Addr] = look
}

func (s *Survey) place(look cluster.Look) {
	var home *Surveyed
	s.Pools = slices.DeleteFunc(s.Pools, func(p *Surveyed) bool {
		switch {
		case !slices.ContainsFunc(look.Members, p.hasAlive):
			return false
		case home == nil:
			home = p
			return false
		}
		home.merge(p.Members, p.EventClock, p.ReadAt...)
		home.met = max(home.met, p.met)
		return true
	})
	if home == nil {
		home = &Surveyed{onWAN: s.Kind == cluster.WAN}
		s.Pools = append(s.Pools, home)
	}
	home.merge(look.Members, look.EventClock, look.Addr)
	home.met = max(home.met, len(cluster.AliveServers(look.Members)))
}

func (p *Surveyed) named(name string) *cluster.Member {
	if i, known := p.byName[name]; known {
		return &p.Members[i]
	}
	return nil
}

func (p *Surveyed) hasAlive(m cluster.Member) bool {
	own := p.named(m.Name)
	return m.Alive() && own != nil && own.Alive() && own.Addr == m.Addr && own.ID == m.ID
}

// merge holds a member alive if any list does. Namesakes that are both alive stay two.
func (p *Surveyed) merge(members []cluster.Member, eventClock uint64, readAt ...netip.AddrPort) {
	if p.byName == nil {
		p.byName, p.Members = make(map[string]int, len(members)), make([]cluster.Member, 0, len(members))
	}
	for _, m := range members {
		key, own := m.Name, p.named(m.Name)
		if own != nil && own.Alive() && m.Alive() && own.ID != m.ID {
			key += "\x00" + m.ID
			own = p.named(key)
		}
		switch {
		case own == nil:
			p.byName[key], p.Members = len(p.Members), append(p.Members, m)
		case own.Alive():
		case m.Alive():
			*own = m
		default:
			if !own.Addr.IsValid() {
				*own, m = m, *own
			}
			own.Status = min(own.Status, m.Status) // left, since not every list hears of a leave
		}
	}
	p.EventClock, p.ReadAt = max(p.EventClock, eventClock), append(p.ReadAt, readAt...)
}

// Sort puts the pools in an order that does not depend on who answered first:
// by datacenter, and then the largest first.
func (s *Survey) Sort() {
	alive, names := map[*Surveyed]int{}, map[*Surveyed]string{}
	for _, p := range s.Pools {
		slices.SortFunc(p.ReadAt, netip.AddrPort.Compare)
		alive[p], names[p] = p.alive(), p.Datacenters()
	}
	slices.SortFunc(s.Pools, func(a, b *Surveyed) int {
		return cmp.Or(cmp.Compare(names[a], names[b]), cmp.Compare(alive[b], alive[a]), a.ReadAt[0].Compare(b.ReadAt[0]))
	})
}

func (p *Surveyed) alive() (n int) {
	for i := range p.Members {
		if p.Members[i].Alive() {
			n++
		}
	}
	return n
}

// Datacenters names those of the alive members, with commas between them.
func (p *Surveyed) Datacenters() string { return strings.Join(p.datacenters(), ",") }

func (p *Surveyed) datacenters() (names []string) {
	for i := range p.Members {
		if m := &p.Members[i]; m.Alive() && m.Datacenter != "" && (len(names) == 0 || names[len(names)-1] != m.Datacenter) {
			names = append(names, m.Datacenter)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// poolAt gives the pool that was read at an address, or nil.
func (s *Survey) poolAt(addr netip.AddrPort) *Surveyed {
	if i := slices.IndexFunc(s.Pools, func(p *Surveyed) bool { return slices.Contains(p.ReadAt, addr) }); i >= 0 {
		return s.Pools[i]
	}
	return nil
}

// Via gives the targets that lead into a pool.
func (s *Survey) Via(p *Surveyed) []netip.AddrPort {
	return cluster.Where(p.ReadAt, func(addr netip.AddrPort) bool { return slices.Contains(s.Targets, addr) })
}

// Standing says how a server's own list has another. Only where that is
// [cluster.StatusAlive] may it be asked for a probe: it then probes that address
// anyway, while a probe of a stranger would bring the stranger into its pool.
func (s *Survey) Standing(relay, other *cluster.Member) cluster.Status {
	in := func(list *cluster.Member, m *cluster.Member) cluster.Status {
		for _, entry := range s.Looks[list.Addr].Members {
			if entry.Name == m.Name && entry.Addr == m.Addr && entry.ID == m.ID {
				return entry.Status
			}
		}
		return 0
	}
	status := in(relay, other)
	if look, looked := s.Looks[other.Addr]; status == cluster.StatusAlive && looked && look.Outcome == cluster.LookRead &&
		(in(other, other) == 0 || in(other, relay) == 0) {
		return 0 // the entry is stale: whoever is there now is of another pool
	}
	return status
}
