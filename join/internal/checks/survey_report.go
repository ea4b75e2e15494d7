package checks

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

func (s *survey) poolReports() []report.PoolReport {
	reports := make([]report.PoolReport, len(s.pools.List))
	for i, pool := range s.pools.List {
		r := &reports[i]
		*r = report.PoolReport{
			Datacenter: pool.Datacenters(), Leaders: []string{}, Versions: map[string]int{}, Failed: []string{},
			Via: cluster.Where(pool.ReadAt, func(addr netip.AddrPort) bool { return slices.Contains(s.addrs, addr) }),
		}
		countMembers(r, pool.Members)
		servers := cluster.MembersWhere(pool.Members, (*cluster.Member).IsServer)
		r.Servers = s.serverReports(pool, servers)
		for _, leader := range clusterOf(pool).leaders() {
			r.Leaders = append(r.Leaders, nameAt(servers, leader))
		}
		slices.Sort(r.Leaders)
		if s.noPings == "" {
			r.Reach = reachReport(s.pings[pool], r.Members.Alive)
		}
	}
	return reports
}

// leaders gives the Raft address of each server that says it leads, and of each
// that another says leads where it did not answer itself.
func (c *Cluster) leaders() (leaders []netip.AddrPort) {
	for _, v := range c.raftViews() {
		if v.Leader.IsValid() {
			leaders = append(leaders, v.Leader)
		}
	}
	slices.SortFunc(leaders, netip.AddrPort.Compare)
	return slices.Compact(leaders)
}

// raftPeers gives those of a datacenter. They are not known where no server
// answered, or where the pool has the servers at other addresses than Raft has.
func (s *survey) raftPeers(pool *observe.Pool, datacenter string) (peers []netip.AddrPort, known bool) {
	c := clusterOf(pool)
	if s.Pool == cluster.WAN {
		c = c.in(datacenter)
		if c.translated() {
			return nil, false
		}
	}
	for _, raft := range judge.Rafts(c.View()) {
		peers = append(peers, raft.Peers...)
	}
	slices.SortFunc(peers, netip.AddrPort.Compare)
	return slices.Compact(peers), len(c.raftViews()) > 0
}

func countMembers(r *report.PoolReport, members []cluster.Member) {
	for i := range members {
		switch m := &members[i]; m.Status {
		case cluster.StatusAlive, cluster.StatusLeaving:
			r.Members.Alive++
			r.Versions[cmp.Or(versionOf(m), "unknown")]++
			if !m.IsServer() {
				r.Clients++
			}
		case cluster.StatusFailed:
			r.Members.Failed, r.Failed = r.Members.Failed+1, append(r.Failed, m.Name)
		case cluster.StatusLeft:
			r.Members.Left++
		}
	}
	slices.Sort(r.Failed)
}

func versionOf(m *cluster.Member) string {
	version, _, _ := strings.Cut(m.Build, ":")
	return version
}

func (s *survey) serverReports(pool *observe.Pool, servers []cluster.Member) []report.ServerReport {
	reports, leaders := []report.ServerReport{}, clusterOf(pool).leaders()
	for datacenter, own := range grouped(servers, datacenterOf) {
		peers, known := s.raftPeers(pool, datacenter)
		for i := range own {
			server := &own[i]
			r := report.ServerReport{
				Name: server.Name, Address: server.Addr, RPCAddress: cluster.RPCAddr(server),
				Datacenter: datacenter, Status: server.Status.String(), Version: versionOf(server),
			}
			// A successor at its address has taken its place in Raft.
			current := cluster.ServerAt(own, r.RPCAddress) == server
			r.Leader = current && slices.Contains(leaders, r.RPCAddress)
			if known {
				r.RaftPeer = new(current && slices.Contains(peers, r.RPCAddress))
			}
			if i := slices.IndexFunc(pool.Answers, func(a cluster.ServerAnswer) bool { return a.Server == *server }); i >= 0 {
				r.RPCProblem = pool.Answers[i].Cause
				if pool.Answers[i].Raft.Leader.IsValid() {
					r.Follows = nameAt(servers, pool.Answers[i].Raft.Leader)
				}
			}
			reports = append(reports, r)
		}
		for _, peer := range peers {
			if cluster.ServerAt(servers, peer) == nil {
				reports = append(reports, report.ServerReport{
					Name: peer.String(), RPCAddress: peer, Datacenter: datacenter, Status: cluster.Status(0).String(),
					Leader: slices.Contains(leaders, peer), RaftPeer: new(true),
				})
			}
		}
	}
	slices.SortFunc(reports, func(a, b report.ServerReport) int {
		return cmp.Or(cmp.Compare(a.Datacenter, b.Datacenter),
			cmp.Compare(b.Address.Addr().BitLen(), a.Address.Addr().BitLen()),
			cmp.Compare(a.Name, b.Name), a.Address.Compare(b.Address))
	})
	return reports
}

func nameAt(servers []cluster.Member, peer netip.AddrPort) string {
	if server := cluster.ServerAt(servers, peer); server != nil {
		return server.Name
	}
	return peer.String()
}

func reachReport(pings *poolPings, alive int) *report.ReachReport {
	reach := &report.ReachReport{Silent: []report.SilentMemberReport{}, Paths: make([]report.PathReport, len(pings.paths))}
	for _, r := range pings.reaches {
		if r.Small == cluster.EchoHeard {
			reach.Answered++
		} else if lost(r.Small) {
			detail := r.TCPCause
			if r.TCP == cluster.EchoHeard {
				detail = "answers over TCP, but not over UDP"
			}
			reach.Silent = append(reach.Silent,
				report.SilentMemberReport{Name: r.Member.Name, Address: r.Member.Addr, Detail: detail})
		}
	}
	reach.Untried = alive - reach.Answered - len(reach.Silent)
	for i, path := range pings.paths {
		reach.Paths[i] = report.PathReport{From: path.From.Name, To: path.To.Name, State: path.State}
	}
	return reach
}
