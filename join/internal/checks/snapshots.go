package checks

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

// CodeStaleSnapshots is the code of this check.
var CodeStaleSnapshots = report.Define(report.CodeInfo{
	Code: "stale_snapshots", Severity: report.SeverityError, Passes: report.Moment,
	Causes: "A server has a Raft snapshot of a later term than its own, as after `raft.db` was deleted. Raft prefers " +
		"it to every new one, so backups fail and a restart can lose data.",
	Fix: "Move those snapshots aside while the server runs, and take a new one.",
})

const checkSnapshots = "snapshots"

// checkSnapshots is left out unless it fails. A term never falls, except where the Raft store was lost.
func (e *examination) checkSnapshots(ctx context.Context) Result {
	if e.self.Term == 0 || !e.isOnThisHost() {
		return Result{}
	}
	ctx, cancel := context.WithTimeout(ctx, observe.StatusLimit)
	defer cancel()
	term, err := e.Network.SnapshotTerm(ctx, e.Profile.DataDir)
	if err != nil || term <= e.self.Term {
		return Result{}
	}
	dir := filepath.Join(e.Profile.DataDir, "raft", "snapshots")
	f := NewFinding(CodeStaleSnapshots, e.name(),
		fmt.Sprintf("%s is in Raft term %d, and has a snapshot of term %d, as happens after raft.db is deleted. "+
			"Raft treats that old snapshot as the newest, so backups can fail, "+
			"and a restart can lose what was written since",
			e.name(), e.self.Term, term),
		"replace the snapshots, and do not restart the server until that is done")
	f.Steps = []report.Step{
		{Text: "Move everything in " + dir + " to another place, and keep it."},
		{Text: "At once, have this server take a new snapshot:", Verbatim: "consul snapshot save -stale backup.snap"},
	}
	return Failed(checkSnapshots, f)
}
