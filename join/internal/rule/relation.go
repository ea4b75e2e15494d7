package rule

import (
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

// Step 2: what the judge makes of a pool, and so whether it may be joined.

// knowsPool reports whether the agent knows another alive member of a pool.
func (f *Facts) knowsPool(s *Seen) bool {
	if f.Members.Filtered {
		lostItsServers := len(s.Servers) > 0 && f.RaftErr != nil
		own := f.Self.In(f.Pool)
		return own.Members-own.Failed-own.Left > 1 && !lostItsServers
	}
	return slices.ContainsFunc(s.members, func(m cluster.Member) bool {
		isOther := m.Name != f.Self.NameIn(f.Pool) && (f.Pool == cluster.LAN || m.Datacenter != f.Self.Datacenter)
		return isOther && m.Alive() && f.Members.knowsAlive(&m)
	})
}

// relate says whether a pool may be joined, be it read or not.
func (f *Facts) relate(a cluster.Address, s *Seen) Judgement {
	if f.Pool == cluster.WAN || f.AllowMerge {
		return Judgement{State: report.StateJoinable}
	}
	own, pool := f.ownView(s.members), f.poolView(s)
	var askThere []cluster.Member
	if !s.Readable() {
		pool, askThere = f.unreadView(a.AddrPort, s, own)
	}
	admission, ask := f.admit(own, pool)
	ask = append(ask, askThere...)
	j := Judgement{State: report.StateRefused, Admission: admission}
	switch {
	case admission != judge.OwnCluster && f.isAboutToShow(own):
		return Judgement{State: report.StateWaiting, Reason: report.CodeUnsure}
	case len(ask) > 0:
		return Judgement{State: report.StateWaiting, ask: ask}
	case admission == judge.Replacement, admission == judge.NoReplacement:
		if held, isHeld := f.awaitsFormerServers(a, s); isHeld {
			return held
		}
	}
	switch admission {
	case judge.OwnCluster, judge.Harmless, judge.Replacement:
		j.State = report.StateJoinable
		j.isOption = s.Readable() && (admission == judge.Replacement || judge.LogOf(own).NothingToLose())
	case judge.AnotherCluster:
		j.Reason, j.BySnapshot = report.CodeWouldMerge, judge.IsFree(own)
		j.mayPass = j.BySnapshot
	case judge.JoinsFromItsSide:
		// Without a leader, ensure waits for new servers and lost clients to come by themselves.
		j.Reason, j.mayPass = report.CodeWouldMerge, !f.HasLeader()
	default:
		return f.unconfirmed(admission)
	}
	return j
}

// isAboutToShow reports whether this side's log will be known in a moment, or is about to be founded.
func (f *Facts) isAboutToShow(own cluster.View) bool {
	return f.Unsure() || judge.LogOf(own).NothingToLose() && f.poolCanElect()
}

// maxFormerServers bounds the looks at failed servers, which pile up where
// servers are often replaced.
const maxFormerServers = 32

// awaitsFormerServers looks for a former server that may come back, since the
// agent would then bridge two clusters. A paused process still accepts connections,
// where a dead one's host refuses them. Silence proves nothing, and counts only
// against an address that was already listed beside the working cluster, and
// so can't be its replacement.
func (f *Facts) awaitsFormerServers(a cluster.Address, s *Seen) (j Judgement, awaits bool) {
	switch {
	case s.IsNew() && len(s.Servers) == 0, f.Members.Filtered && f.listsAgent(s):
		return j, false
	case f.formerServersHidden() && f.Follow != policy.FollowAny:
		return f.unconfirmed(judge.OwnLogUnknown), true
	case !s.Readable():
		return j, false
	}
	j.State = report.StateWaiting
	failed := cluster.MembersWhere(f.Members.allServers, func(m *cluster.Member) bool {
		return m.Status == cluster.StatusFailed
	})
	for _, server := range cluster.First(maxFormerServers, failed) {
		there := f.Seen[server.Addr]
		if there == nil {
			j.look = append(j.look, server.Addr)
			continue
		}
		back := there.Host != nil && there.Host.Name == server.Name && there.Host.ID == server.ID
		silent := there.Outcome == cluster.LookUnreached && there.Failure.Reason != report.CodeConnectionRefused
		if there.Outcome == cluster.LookStalled || back || silent && f.Memory.listedBeside[a.AddrPort] {
			return Judgement{State: report.StateRefused, Reason: report.CodeServersPaused, Culprit: &server}, true
		}
	}
	return j, len(j.look) > 0
}

// unconfirmed is the refusal for want of evidence. Without a leader more may yet
// come, and a leader that is alone in gossip is joined by its followers.
func (f *Facts) unconfirmed(why judge.Admission) Judgement {
	mayPass := !f.HasLeader() || f.Isolated()
	return Judgement{State: report.StateRefused, Reason: report.CodeUnconfirmed, Admission: why, mayPass: mayPass}
}
