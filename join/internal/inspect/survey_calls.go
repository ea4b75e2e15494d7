package inspect

import (
	"context"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/wire/serverrpc"
)

// callAcross has one server of each datacenter call each other datacenter, as a request with ?dc= does.
func (s *surveyor) callAcross(ctx context.Context) (r diagnose.Result) {
	if _, isReal := s.prober.Network.(probe.Host); !isReal || !s.config.Reach || s.config.Pool != cluster.WAN {
		return r
	}
	for _, pool := range s.facts.Pools {
		var callers []cluster.Member
		var names []string
		for _, a := range pool.Answers {
			if dc := a.Server.Datacenter; a.Outcome == cluster.RPCAnswered && !slices.Contains(names, dc) &&
				len(names) < datacentersProbed {
				callers, names = append(callers, a.Server), append(names, dc)
			}
		}
		calls := make([]diagnose.Call, len(names)*len(names))
		s.pace.run(ctx, len(calls), func(i int) {
			from, to := &callers[i/len(names)], names[i%len(names)]
			if from.Datacenter == to {
				return
			}
			briefly, cancel := context.WithTimeout(ctx, probe.Limit)
			defer cancel()
			request, _ := s.prober.Request(from)
			if failure, err := serverrpc.Forward(briefly, request, to); err == nil && !cluster.Expired(ctx) {
				calls[i] = diagnose.Call{From: from.Datacenter, To: to, Failure: failure}
			}
		})
		r.Add(diagnose.CutDatacenters(slices.DeleteFunc(calls, func(c diagnose.Call) bool { return c.To == "" }), pool.Paths))
	}
	return r
}
