package observe

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Pools sorts looks into the gossip pools that they show.
type Pools struct {
	Kind cluster.Pool
	// Looks keep only the servers of each member list, and the member at the address. The rest are in List, once.
	Looks map[netip.AddrPort]cluster.Look
	List  []*Pool

	answers map[cluster.Member]cluster.ServerAnswer
}

// Pool is one gossip pool, as all the looks into it show it. On the WAN it spans datacenters.
type Pool struct {
	Members    []cluster.Member
	EventClock uint64 // as in [cluster.Gossip]
	Answers    []cluster.ServerAnswer
	ReadAt     []netip.AddrPort

	onWAN bool
	// mostServers is the most alive servers that a single member list had.
	mostServers int
	byName      map[string]int                     // into Members
	byAddr      map[netip.AddrPort]*cluster.Member // made when it is first needed
}

// Add takes in a look. Member lists that share an alive member are of one
// pool, so the sides of a partition are apart once they have noticed it.
func (s *Pools) Add(look cluster.Look) {
	if look.Outcome == cluster.LookRead {
		look.Members = slices.Concat(look.Members, look.Departed)
		s.place(look)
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

func (s *Pools) place(look cluster.Look) {
	overlaps := func(p *Pool) bool { return slices.ContainsFunc(look.Members, p.hasAlive) }
	same := cluster.Where(s.List, overlaps)
	if len(same) == 0 {
		same = []*Pool{{onWAN: s.Kind == cluster.WAN}}
		s.List = append(s.List, same[0])
	}
	pool, absorbed := same[0], same[1:]
	for _, other := range absorbed {
		pool.absorb(other)
	}
	s.List = slices.DeleteFunc(s.List, func(p *Pool) bool { return slices.Contains(absorbed, p) })
	pool.absorb(&Pool{
		Members: look.Members, EventClock: look.EventClock, ReadAt: []netip.AddrPort{look.Addr},
		mostServers: len(cluster.AliveServers(look.Members)),
	})
	// For half a minute after a member has moved, only its own list has its new address.
	for _, host := range cluster.MembersWhere(look.Members, func(m *cluster.Member) bool { return m.Addr == look.Addr }) {
		if known := pool.Named(host.Name); host.Alive() && known.ID == host.ID && !slices.Contains(pool.ReadAt, known.Addr) {
			*known = host
		}
	}
}

// Sort orders the pools by datacenter and then the largest first, whoever answered first.
func (s *Pools) Sort() {
	alive, names := map[*Pool]int{}, map[*Pool]string{}
	for _, p := range s.List {
		slices.SortFunc(p.ReadAt, netip.AddrPort.Compare)
		alive[p], names[p] = p.Alive(), p.Datacenters()
	}
	slices.SortFunc(s.List, func(a, b *Pool) int {
		return cmp.Or(cmp.Compare(names[a], names[b]), cmp.Compare(alive[b], alive[a]), a.ReadAt[0].Compare(b.ReadAt[0]))
	})
}

// At gives the pool that was read at an address, or nil.
func (s *Pools) At(addr netip.AddrPort) *Pool {
	for _, p := range s.List {
		if slices.Contains(p.ReadAt, addr) {
			return p
		}
	}
	return nil
}

// Unasked lists the alive servers that [Pools.Ask] has not asked yet.
func (s *Pools) Unasked() (servers []cluster.Member) {
	for _, p := range s.List {
		for _, server := range cluster.AliveServers(p.Members) {
			if _, asked := s.answers[server]; !asked {
				servers = append(servers, server)
			}
		}
	}
	return servers
}

// maxServersAtOnce is far more than any datacenter has, and bounds the sockets that a false member list can open.
const maxServersAtOnce = 256

// Ask gets each server's own view of Raft, with [Prober.Ask] or the like.
func (s *Pools) Ask(
	ctx context.Context, servers []cluster.Member, ask func(context.Context, cluster.Member) cluster.ServerAnswer,
) {
	for batch := range slices.Chunk(servers, maxServersAtOnce) {
		s.AddAnswers(cluster.Each(ctx, batch, ask))
	}
}

// AddAnswers gives every pool its servers' answers.
func (s *Pools) AddAnswers(answers []cluster.ServerAnswer) {
	if s.answers == nil {
		s.answers = map[cluster.Member]cluster.ServerAnswer{}
	}
	for _, answer := range answers {
		s.answers[answer.Server] = answer
	}
	for _, p := range s.List {
		p.Answers = nil
		for _, server := range cluster.AliveServers(p.Members) {
			if answer, asked := s.answers[server]; asked {
				p.Answers = append(p.Answers, answer)
			}
		}
	}
}

// Unite gives the pool that several would be if they met.
func Unite(pools []*Pool) *Pool {
	if len(pools) == 1 {
		return pools[0]
	}
	var all Pool
	for _, p := range pools {
		all.absorb(p)
	}
	return &all
}

// View is the pool as evidence. It leaves out Raft on the WAN, where each datacenter has its own.
func (p *Pool) View() cluster.View {
	if p.onWAN {
		return cluster.ViewOfLook(cluster.Look{Members: p.Members}, nil)
	}
	look := cluster.Look{Members: p.Members, EventClock: p.EventClock}
	// A clock that has seen a leader says nothing of servers that no single list has together.
	if look.EventClock > 1 && p.mostServers < len(cluster.AliveServers(p.Members)) {
		look.EventClock = 0
	}
	return cluster.ViewOfLook(look, p.Answers)
}

// Named gives the member with a name, or nil.
func (p *Pool) Named(name string) *cluster.Member {
	if i, known := p.byName[name]; known {
		return &p.Members[i]
	}
	return nil
}

// MemberAt gives a member at a gossip address, an alive one if it can, or nil.
func (p *Pool) MemberAt(addr netip.AddrPort) *cluster.Member {
	if p.byAddr == nil {
		p.byAddr = make(map[netip.AddrPort]*cluster.Member, len(p.Members))
		for i := range p.Members {
			if m := &p.Members[i]; m.Alive() || p.byAddr[m.Addr] == nil {
				p.byAddr[m.Addr] = m
			}
		}
	}
	return p.byAddr[addr]
}

func (p *Pool) hasAlive(m cluster.Member) bool {
	own := p.Named(m.Name)
	return m.Alive() && own != nil && own.Alive() && own.Addr == m.Addr && own.ID == m.ID
}

func (p *Pool) absorb(other *Pool) {
	if p.byName == nil {
		p.byName, p.Members = make(map[string]int, len(other.Members)), make([]cluster.Member, 0, len(other.Members))
	}
	p.byAddr = nil
	for _, m := range other.Members {
		p.addMember(m)
	}
	p.EventClock, p.mostServers = max(p.EventClock, other.EventClock), max(p.mostServers, other.mostServers)
	p.ReadAt, p.Answers = append(p.ReadAt, other.ReadAt...), append(p.Answers, other.Answers...)
}

// addMember holds a member alive if any list does. Two alive members with one name stay two.
func (p *Pool) addMember(m cluster.Member) {
	key, own := m.Name, p.Named(m.Name)
	if own != nil && own.Alive() && m.Alive() && own.ID != m.ID {
		key += "\x00" + m.ID
		own = p.Named(key)
	}
	switch {
	case own == nil:
		p.byName[key], p.Members = len(p.Members), append(p.Members, m)
	case own.Alive():
	case m.Alive():
		*own = m
	default:
		status := min(own.Status, m.Status) // left, since not every list hears of a leave
		if !own.Addr.IsValid() {
			*own = m
		}
		own.Status = status
	}
}

// Alive counts the alive members.
func (p *Pool) Alive() (n int) {
	for i := range p.Members {
		if p.Members[i].Alive() {
			n++
		}
	}
	return n
}

// Datacenters names those of the alive members, with commas between them.
func (p *Pool) Datacenters() string { return strings.Join(p.DatacenterNames(), ",") }

// DatacenterNames lists those of the alive members, in order.
func (p *Pool) DatacenterNames() (names []string) {
	for i := range p.Members {
		if m := &p.Members[i]; m.Alive() && m.Datacenter != "" && !slices.Contains(names, m.Datacenter) {
			names = append(names, m.Datacenter)
		}
	}
	slices.Sort(names)
	return names
}
