package observe

import (
	"context"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/wire/datadir"
)

// ReadRaftLog implements [Network]. Its errors are those of [datadir.ReadRaftConfiguration].
func (Host) ReadRaftLog(ctx context.Context, dataDir string) (cluster.Raft, error) {
	peers, err := datadir.ReadRaftConfiguration(ctx, dataDir)
	return cluster.RaftOf(peers), err
}

// SnapshotTerm implements [Network].
func (Host) SnapshotTerm(ctx context.Context, dataDir string) (uint64, error) {
	return datadir.SnapshotTerm(ctx, dataDir)
}

// ReadSnapshot implements [Network].
func (Host) ReadSnapshot(ctx context.Context, dataDir, name string, rejoinAfterLeave bool) ([]cluster.Member, error) {
	return datadir.ReadSnapshot(ctx, dataDir, name, rejoinAfterLeave)
}

// ForgetMembers implements [Network].
func (Host) ForgetMembers(ctx context.Context, dataDir, datacenter string, names []string) error {
	return datadir.ForgetMembers(ctx, dataDir, datacenter, names)
}
