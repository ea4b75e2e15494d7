package rule

import (
	"hash/crc32"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// witness picks the one member to look at: the leader; without one, the member
// just joined, else a server. It is never an alias, which may lead back to the agent.
func (f *Facts) witness(judged []Judgement) netip.AddrPort {
	candidates := []netip.AddrPort{f.leadersAddress()}
	if !f.HasLeader() {
		candidates = f.fellowMembers(judged)
	} else if standIn := f.leadersStandIn(); standIn.IsValid() {
		return standIn
	}
	// The next stands in for one that can't be reached.
	candidates = slices.DeleteFunc(candidates, f.isSelf)
	for i, addr := range candidates {
		if s := f.Seen[addr]; s == nil || s.Outcome != cluster.LookUnreached || i+1 == min(len(candidates), maxWitnesses) {
			return addr
		}
	}
	return netip.AddrPort{}
}

const maxWitnesses = 3

// leadersStandIn is a member that can renew the leader's yes, so that a fleet does
// not read the leader's pool twice a minute. Anything but its yes goes to the leader.
func (f *Facts) leadersStandIn() netip.AddrPort {
	c, leader, members := f.Memory.confirmation, f.Members.leader(f.Raft.Leader), f.Members.members
	if c.membership != Listed || c.situation != f.situation() || leader == nil || !leader.Alive() || f.Doubt.denies() {
		return netip.AddrPort{}
	}
	m := &members[f.spread("")%uint32(len(members))]
	if s := f.Seen[m.Addr]; m == f.Members.own || !m.Alive() || len(members) < standInsFrom ||
		s != nil && (!s.Readable() || f.poolListing(m.Addr).Membership != Listed) {
		return netip.AddrPort{}
	}
	return m.Addr
}

// standInsFrom is the size of pool from which the leader would notice the looks.
const standInsFrom = 32

// spread gives a number that is the same in every run beside this agent, and another beside the next.
func (f *Facts) spread(text string) uint32 { return crc32.ChecksumIEEE([]byte(text + f.Self.Name)) }

// leadersAddress gives where the leader gossips. The agent may not list it:
// ACLs can hide it, and Raft works across a split in gossip.
func (f *Facts) leadersAddress() netip.AddrPort {
	if leader := f.Members.leader(f.Raft.Leader); leader != nil {
		return leader.Addr
	}
	if i := slices.IndexFunc(f.Addresses, func(a cluster.Address) bool { return a.Addr() == f.Raft.Leader.Addr() }); i >= 0 {
		return f.Addresses[i].AddrPort
	}
	return netip.AddrPortFrom(f.Raft.Leader.Addr(), f.Self.Addr.Port())
}

// fellowMembers gives the same order in every run, so that check and ensure
// agree, but another for each agent, so that a fleet spreads its looks.
func (f *Facts) fellowMembers(judged []Judgement) []netip.AddrPort {
	var entered, servers, clients []netip.AddrPort
	for _, server := range f.Members.Servers {
		servers = append(servers, server.Addr)
	}
	for i, j := range judged {
		switch {
		case j.State != report.StateMember:
		case f.hasJoined(f.Addresses[i].AddrPort):
			entered = append(entered, j.Member.Addr)
		case !j.Member.IsServer() || !j.Member.Alive():
			clients = append(clients, j.Member.Addr)
		}
	}
	for _, group := range [][]netip.AddrPort{servers, clients} {
		slices.SortFunc(group, netip.AddrPort.Compare)
		if len(group) > 0 {
			first := f.spread("") % uint32(len(group))
			group[0], group[first] = group[first], group[0]
		}
	}
	return slices.Concat(entered, servers, clients)
}
