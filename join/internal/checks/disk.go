package checks

import (
	"context"
	"fmt"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

// CodeDiskFull is the code of this check.
var CodeDiskFull = report.Define(report.CodeInfo{
	Code: "disk_full", Severity: report.SeverityWarning,
	Causes: "The disk of the data directory, or of `raft/` in it, is full or nearly so. It is an error on a server " +
		"with no space left, which can store no write.",
	Fix: "Free some space, or grow the disk. Never delete files in `raft/`.",
}, CodeNoLeader, CodeCannotCommit, CodeLeaderUnstable, CodeRPCUnreachable, CodeServerNotInRaft,
	CodeNotRegistered, CodeDNSFailed, report.CodeNotListed)

const checkDisk = "disk"

// checkDisk looks at the space that a running agent has left. For a stopped one, a full disk is why it can't start.
func (e *examination) checkDisk(ctx context.Context) Result {
	isItsDirectory := e.Profile.Source == agent.Process || e.Profile.DataDir == e.self.DataDir
	if e.stopped || !e.isOnThisHost() || !isItsDirectory {
		return Result{}
	}
	ctx, cancel := context.WithTimeout(ctx, observe.Limit)
	defer cancel()
	disks := e.Profile.Disks(ctx)
	if len(disks) == 0 {
		return Result{}
	}
	const fix = "grow that disk, or free some space on it outside raft/; never delete files in raft/"
	var findings []report.Finding
	for _, disk := range disks {
		switch {
		case disk.Full() && e.self.IsServer():
			findings = append(findings, NewError(CodeDiskFull, e.name(),
				fmt.Sprintf("the disk of %s is full (%s), so this server can't store writes or be "+
					"the leader", disk.Path, disk), fix))
		case disk.Full():
			findings = append(findings, NewFinding(CodeDiskFull, e.name(),
				fmt.Sprintf("the disk of %s is full (%s), so the agent can't save its state, "+
					"and would fail to restart", disk.Path, disk),
				fix))
		case disk.NearlyFull():
			findings = append(findings, NewFinding(CodeDiskFull, e.name(),
				fmt.Sprintf("the disk of %s is nearly full: %s", disk.Path, disk), fix))
		}
	}
	if len(findings) > 0 {
		return Failed(checkDisk, findings...)
	}
	return Passed(checkDisk, "%s", joined(disks, func(disk agent.Disk) string {
		return disk.Path + " has " + disk.String()
	}))
}
