package rule

import (
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

// Step 2, for a free agent. Serf may still be working through the snapshot, and
// would then take the agent into a second cluster after a join has put it in a first.

// serfDialTime is how long Serf waits on each silent address of the snapshot.
const serfDialTime = 10 * time.Second

// admit asks the judge. A free agent with a live server behind its snapshot is in that server's cluster.
func (f *Facts) admit(own, pool cluster.View) (judge.Admission, []cluster.Member) {
	admission, ask := judge.Admit(&f.Self.Member, own, pool, f.Follow)
	if !judge.IsFree(own) {
		return admission, ask
	}
	for _, former := range f.snapshotPools() {
		if a, ask := judge.Admit(&f.Self.Member, f.poolView(former), pool, policy.FollowAny); !a.Permits() {
			return a, ask
		}
	}
	return admission, ask
}

// snapshotPools gives the pools with a live server to which the snapshot leads.
// One that the agent has rejoined is its own side by now.
// Once Serf has been through the snapshot, only a pool that still lists the agent counts, since that will dial it.
func (f *Facts) snapshotPools() (pools []*Seen) {
	stillDialling := f.Unjoined < time.Duration(f.silentInSnapshot())*serfDialTime
	counted := map[*Seen]bool{}
	for _, member := range f.Snapshot {
		s := f.poolBehind(member.Addr)
		if s == nil || len(s.Servers) == 0 || counted[s] || f.knowsPool(s) {
			continue
		}
		_, barred := f.obstacle(s)
		view := f.poolView(s)
		isTaken := s == f.Seen[member.Addr] && (s.Host == nil || s.Host.Name != member.Name)
		showsNoLog := s.IsNew() && len(judge.Unasked(view)) == 0 && judge.LogOf(view) != judge.LogHeld
		isNewcomers := isTaken && showsNoLog
		hasForgottenAgent := f.Unjoined > serfDialTime && !judge.Knows(&f.Self.Member, cluster.View{}, view)
		willMeet := stillDialling || !isTaken && !hasForgottenAgent
		if willMeet && !barred && !isNewcomers {
			counted[s], pools = true, append(pools, s)
		}
	}
	return pools
}

// poolBehind gives what was seen at an address, or else of a pool that lists it as alive. It may be nil.
func (f *Facts) poolBehind(addr netip.AddrPort) *Seen {
	if s := f.Seen[addr]; s != nil {
		return s
	}
	return f.Seen[f.listedAt[addr]]
}

func (f *Facts) silentInSnapshot() (silent int) {
	for _, member := range f.Snapshot {
		s := f.poolBehind(member.Addr)
		if s == nil || s.Outcome == cluster.LookStalled || s.Failure != nil && s.Failure.Reason == report.CodeNoAnswer {
			silent++
		}
	}
	return silent
}

// UnseenInSnapshot lists the snapshot's addresses of which this round knows nothing.
func (f *Facts) UnseenInSnapshot() (unseen []netip.AddrPort) {
	for _, member := range f.Snapshot {
		if f.poolBehind(member.Addr) == nil && !f.isSelf(member.Addr) {
			unseen = append(unseen, member.Addr)
		}
	}
	return unseen
}

// needsSnapshotDialled reports whether a join must wait for a look at the snapshot's members.
func (f *Facts) needsSnapshotDialled() bool {
	return !f.SnapshotDialled && !f.AllowMerge && len(f.UnseenInSnapshot()) > 0 && judge.IsFree(f.ownView(nil))
}
