package diagnose

import (
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
)

// Leaders gives the Raft address of each server that says it leads, and of each
// that another says leads where it did not answer itself.
func (p *Surveyed) Leaders() (leaders []netip.AddrPort) {
	views := p.views()
	for _, v := range views {
		denied := slices.ContainsFunc(views, func(own view) bool { return cluster.RPCAddr(own.server) == v.Leader && !own.leads() })
		if v.Leader.IsValid() && !denied {
			leaders = append(leaders, v.Leader)
		}
	}
	slices.SortFunc(leaders, netip.AddrPort.Compare)
	return slices.Compact(leaders)
}

// Peers gives the Raft peers of a datacenter. They are not known where no server
// answered, or where the pool has the servers at other addresses than Raft has.
func (p *Surveyed) Peers(kind cluster.Pool, datacenter string) (peers []netip.AddrPort, known bool) {
	part := &p.Pool
	if kind == cluster.WAN {
		if part = p.in(datacenter); part.translated() {
			return nil, false
		}
	}
	for _, side := range judge.Rafts(part.View()) {
		peers = append(peers, side.Peers...)
	}
	slices.SortFunc(peers, netip.AddrPort.Compare)
	return slices.Compact(peers), len(part.views()) > 0
}

// in gives one datacenter's part of a WAN pool.
func (p *Surveyed) in(datacenter string) *Pool {
	return &Pool{
		Members: p.where(func(m *cluster.Member) bool { return m.Datacenter == datacenter }),
		Answers: cluster.Where(p.Answers, func(a cluster.ServerAnswer) bool { return a.Server.Datacenter == datacenter }),
	}
}

// translated is for where a server is not among its own peers at the address
// that it has on the WAN, as with advertise_addr_wan.
func (p *Pool) translated() bool {
	return slices.ContainsFunc(p.views(), func(v view) bool {
		return len(v.Peers) > 0 && !slices.Contains(v.Peers, cluster.RPCAddr(v.server))
	})
}

// datacenterOnWAN is [Cluster] for what the WAN shows of a datacenter.
func datacenterOnWAN(p *Pool) Result {
	if !p.translated() {
		return Cluster(p)
	}
	// No address of Raft can be matched with a server, which leaves only whether there is a leader.
	r := p.rpc()
	if p.leader().IsValid() {
		r.Add(skipped(checkRaft, "%s leads, but Raft has the servers at other addresses than the WAN has; survey that datacenter's LAN", p.leader()))
	} else {
		unmatched := Pool{Members: p.Members, Partial: true}
		r.Add(failed(checkRaft, unmatched.whyNoLeader(view{})))
	}
	return r
}
