package memcluster

import (
	"bytes"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// DeadAddressHold is how long an agent waits for a LAN address that does not answer.
const DeadAddressHold = 10 * time.Second

// deadAddressHold is that for each pool. It ties up the agent's one join of the pool.
var deadAddressHold = [2]time.Duration{cluster.LAN: DeadAddressHold, cluster.WAN: 30 * time.Second}

// pendingJoin goes ahead even if its caller gives up.
type pendingJoin struct {
	agent *Agent
	pool  cluster.Pool
	addr  netip.AddrPort
	ends  time.Time
	err   *report.Error
}

func refusal(reason report.Code, message string) *report.Error {
	return &report.Error{Reason: reason, Message: message}
}

var errJoinTimeout = refusal(report.CodeJoinFailed, "the join failed: i/o timeout")

// Join implements [cluster.Agent].
func (a *Agent) Join(ctx context.Context, pool cluster.Pool, addr netip.AddrPort) error {
	if err := a.request(ctx, callJoin, &a.counts.Joins); err != nil {
		return err
	}
	w := a.world
	pending := a.queueJoin(pool, addr)
	w.unlock()
	if sleep(ctx, time.Until(pending.ends)) != nil {
		return errAgentSilent
	}
	w.lock()
	defer w.unlock()
	if pending.err != nil {
		return pending.err
	}
	return nil
}

func (a *Agent) queueJoin(pool cluster.Pool, addr netip.AddrPort) *pendingJoin {
	w := a.world
	pending := &pendingJoin{agent: a, pool: pool, addr: addr, ends: w.now}
	switch {
	case a.denies():
		pending.err = errDenied
	case pool == cluster.WAN && !a.config.Server:
		pending.err = refusal(report.CodeWANUnavailable, "Must be a server to join WAN cluster")
	case !a.gossiping():
		pending.err = refusal(report.CodeAgentLeft, "the agent's gossip has shut down")
	}
	if pending.err != nil {
		return pending
	}

	if a.busyUntil[pool].After(w.now) {
		pending.ends = a.busyUntil[pool]
	}
	if to := a.route(addr); to.answer == silent || to.answer == stalls {
		pending.ends, pending.err = pending.ends.Add(deadAddressHold[pool]), errJoinTimeout
	}
	a.busyUntil[pool] = pending.ends
	w.joins = append(w.joins, pending)
	w.step()
	return pending
}

func (w *World) finishJoins() {
	w.joins = slices.DeleteFunc(w.joins, func(pending *pendingJoin) bool {
		if !w.reached(pending.ends) {
			return false
		}
		if pending.err == nil {
			pending.err = pending.agent.join(pending.pool, pending.addr)
		}
		return true
	})
}

func (a *Agent) join(pool cluster.Pool, addr netip.AddrPort) *report.Error {
	return a.meet(a.route(addr), pool)
}

func (a *Agent) meet(to destination, pool cluster.Pool) *report.Error {
	switch {
	case to.answer == refuses:
		return refusal(report.CodeJoinFailed, "the join failed: connection refused")
	case to.answer == resets:
		return refusal(report.CodeJoinFailed, "the join failed: connection reset by peer")
	case to.answer != gossips || !a.gossiping():
		return errJoinTimeout
	case !bytes.Equal(a.key, to.agent.key):
		return refusal(report.CodeWrongGossipKey, "the gossip keys differ")
	}
	for i, member := range a.world.agents {
		if !to.agent.lists[to.pool][i].alive() {
			continue
		}
		if err := a.objection(member, pool); err != nil {
			return err
		}
	}
	// Consul lets a join of the wrong pool pollute both. Here it only succeeds.
	if to.pool == pool && to.agent != a {
		a.world.log("%s joins %s on the %s", a, to.agent, pool)
		a.exchange(to.agent, pool)
		// A join is announced to the pool, and outranks older news of a leave.
		for i, member := range a.world.agents {
			if a.lists[pool][i].alive() {
				member.lists[pool][a.index].leaving = false
			}
		}
	}
	return nil
}

// objection is the check that Consul makes of each member before a merge.
func (a *Agent) objection(member *Agent, pool cluster.Pool) *report.Error {
	switch {
	case pool == cluster.WAN && !member.config.Server:
		return refusal(report.CodeWrongPool, "it is a LAN pool, not a WAN one")
	case pool == cluster.WAN:
		return nil
	case member.config.NodeID == a.config.NodeID && member.Name() != a.Name():
		return refusal(report.CodeNodeIDConflict, "Member '"+member.Name()+"' has conflicting node ID")
	case member.config.Datacenter != a.config.Datacenter:
		return refusal(report.CodeWrongDatacenter,
			"Member '"+member.Name()+"' part of wrong datacenter '"+member.config.Datacenter+"'")
	}
	return nil
}
