package inspect

import (
	"context"
	"errors"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/wire/serverrpc"
	"github.com/consul-join/consul-join/join/report"
)

func (s *surveyor) adviseRecovery(ctx context.Context, findings []report.Finding) {
	var pools [][]cluster.Member
	for _, pool := range s.facts.Pools {
		pools = append(pools, pool.Members)
	}
	adviseRecovery(ctx, &s.prober, findings, &s.agent, pools...)
}

// adviseRecovery gives each quorum_lost finding its way back. pools are the
// member lists that the findings came from. self is zero without an agent.
func adviseRecovery(
	ctx context.Context, prober *probe.Prober, findings []report.Finding, self *cluster.Self, pools ...[]cluster.Member,
) {
	if _, isReal := prober.Network.(probe.Host); !isReal {
		return
	}
	for i := range findings {
		if f := &findings[i]; f.Code == report.CodeQuorumLost {
			gatherRecovery(ctx, prober, f.Subject, self, pools).Advise(f)
		}
	}
}

func gatherRecovery(
	ctx context.Context, prober *probe.Prober, datacenter string, self *cluster.Self, pools [][]cluster.Member,
) *diagnose.Recovery {
	r := new(diagnose.Recovery)
	var servers []cluster.Member
	for _, members := range pools {
		local := cluster.MembersWhere(members, func(m *cluster.Member) bool {
			return m.IsServer() && m.Datacenter == datacenter
		})
		if len(cluster.AliveServers(local)) > 0 {
			r.Pools, servers = r.Pools+1, local
		}
	}
	if r.Pools != 1 {
		return r
	}
	read := func(ctx context.Context, server cluster.Member) diagnose.LogReading {
		return readLog(ctx, prober, server)
	}
	r.Alive = cluster.Each(ctx, cluster.AliveServers(servers), read)
	var own []cluster.RaftPeer
	for i := range r.Alive {
		if reading := &r.Alive[i]; reading.Server.ID == self.ID {
			own = self.RaftPeers
			for _, peer := range own {
				reading.PeerIDs = append(reading.PeerIDs, peer.ID)
			}
		}
	}
	r.Missing = cluster.Each(ctx, r.Unaccounted(servers, own), read)
	return r
}

func readLog(outer context.Context, prober *probe.Prober, server cluster.Member) diagnose.LogReading {
	request, whyNotAsk := prober.Request(&server)
	reading := diagnose.LogReading{Server: server, Problem: whyNotAsk}
	if whyNotAsk != "" {
		return reading
	}
	ctx, cancel := context.WithTimeout(outer, probe.StatusLimit)
	defer cancel()
	line, err := serverrpc.Dial(ctx, request)
	if err == nil {
		defer line.Close()
		reading.Progress, err = line.Progress(ctx)
	}
	switch {
	case err == nil:
	case cluster.Expired(outer):
		reading.Problem = "time ran out; raise --timeout"
	case cluster.Expired(ctx):
		reading.Problem = cluster.NoAnswerInTime
	default:
		reading.Problem = cluster.RootCause(err).Error()
		reading.Refused = errors.Is(err, serverrpc.ErrDial) && strings.Contains(reading.Problem, "refused")
	}
	return reading
}
