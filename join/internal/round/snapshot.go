package round

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
)

// snapshotGrace is how long a join waits for the snapshot's members to accept a connection.
// A live one on the LAN needs far less, and the dead ones must not hold the join up.
const (
	snapshotGrace = 150 * time.Millisecond
	timePerDial   = 100 * time.Microsecond
)

// readSnapshot finds whom Serf may still dial. Where the file is closed to this user, the targets have to do.
func (r *round) readSnapshot(ctx context.Context) {
	f := &r.facts
	if f.Self == nil || f.Pool == cluster.WAN || len(f.Raft.Peers)+len(f.Self.RaftPeers) > 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, observe.StatusLimit)
	defer cancel()
	f.Snapshot, _ = r.config.Network.ReadSnapshot(ctx, cluster.DataDirOf(&r.config.Profile, f.Self), f.Self.Name, false)
}

// dialSnapshot dials the snapshot's members all at once, and reads those that no pool has accounted for.
func (r *round) dialSnapshot(ctx context.Context) {
	r.facts.SnapshotDialled = true
	access := r.access(ctx)
	access.AllAtOnce = true
	gatherer := r.prober().NewGatherer(ctx, r.targets, access)
	defer gatherer.Close()

	for began := time.Now(); !cluster.Expired(ctx); {
		unseen := r.facts.UnseenInSnapshot()
		connected := gatherer.Connected()
		isBeingRead := slices.ContainsFunc(unseen, func(addr netip.AddrPort) bool { return connected[addr] })
		graceLeft := snapshotGrace + time.Duration(len(r.facts.Snapshot))*timePerDial - time.Since(began)
		if len(unseen) == 0 || graceLeft <= 0 && !isBeingRead {
			return
		}
		for _, look := range gatherer.Next(ctx, unseen, max(graceLeft, snapshotGrace/10)) {
			r.facts.Record(look)
		}
	}
}
