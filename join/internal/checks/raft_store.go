package checks

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/datadir"
	"github.com/consul-join/consul-join/join/report"
)

// DamagedRaftStore is the obstacle of a server that has yet to start, and whose Raft store can't be decoded.
func DamagedRaftStore(ctx context.Context, profile *agent.Profile, network observe.Network) []report.Finding {
	mayBeOpeningIt := profile.Source == agent.Process
	if !profile.Server || mayBeOpeningIt {
		return nil
	}
	_, err := network.ReadRaftLog(ctx, profile.DataDir)
	damaged, isDamaged := errors.AsType[*datadir.DamagedError](err)
	if !isDamaged {
		return nil
	}
	fix := "if the other servers have a leader, move the raft directory aside and start this server, " +
		"which then copies their data; if they have none, restore a snapshot"
	if filepath.Base(damaged.Path) == "peers.json" {
		fix = "write the file again, or delete it if you are not recovering a quorum"
	}
	return []report.Finding{{Message: damaged.Error(), Fix: fix}}
}
