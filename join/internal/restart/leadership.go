package restart

import (
	"context"
	"errors"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/report"
)

const (
	// transferAttempts allows for a transfer that times out, and for an election that this server wins again.
	transferAttempts = 2
	transferLimit    = 15 * time.Second

	electionCost = "this server stops as the leader, and writes stop for some seconds while the others elect a new one"
)

// handOverLeadership spares the cluster an election. Where that can't be done, it warns and goes on.
// It starts from a cluster that is whole, and returns to one.
func (r *restart) handOverLeadership(ctx context.Context) *report.Error {
	var err error
	for range transferAttempts {
		if !r.agentLeads() {
			return nil
		}
		r.begin(report.StepTransfer, "handing leadership to another server")
		err = r.transferLeadership(ctx)
		switch {
		case errors.Is(err, errors.ErrUnsupported):
			r.warn("Consul %s can't hand leadership over, as 1.15 and later can; %s", r.agent.self.Version, electionCost)
			return nil
		case consulapi.IsDenial(err):
			r.warn(`no token has operator = "write", which it takes to hand leadership over; %s`, electionCost)
			return nil
		}
		if failure := r.awaitWholeCluster(ctx); failure != nil {
			return failure
		}
		r.result.LeadershipTransferred = !r.agentLeads()
	}
	switch {
	case !r.agentLeads():
	case err != nil:
		r.warn("leadership could not be handed over (%s); %s", observe.StatusError(err), electionCost)
	default:
		r.warn("leadership came back after it was handed over; %s", electionCost)
	}
	return nil
}

// agentLeads is as of the gate's last poll.
func (r *restart) agentLeads() bool {
	return judge.Leads(&r.agent.self.Member, cluster.Raft{Leader: r.result.Agent.Leader})
}

func (r *restart) transferLeadership(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, transferLimit)
	defer cancel()
	_, err := r.agent.api.TryTokens(r.agent.tokensForServers(ctx), func(api *consulapi.Client) error {
		return api.TransferLeadership(ctx)
	})
	return err
}
