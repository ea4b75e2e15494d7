package checks

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

// CodeReplicationFailing is the code of this check.
var CodeReplicationFailing = report.Define(report.CodeInfo{
	Code: "replication_failing", Severity: report.SeverityError, Passes: report.Restart,
	HiddenBy: []report.Code{CodeRPCUnreachable, CodeRPCTLS, CodeCannotCommit},
	Causes: "A secondary datacenter fails to copy the primary's ACLs, so new policies and tokens do not arrive, and " +
		"deleted ones stay.",
	Fix: "Give the servers an `acl.tokens.replication` with `acl = \"write\"`, and check that they reach the primary.",
})

const checkReplication = "replication"

// checkReplication says whether a secondary datacenter copies the primary's ACLs. It is left out elsewhere.
func (e *examination) checkReplication(ctx context.Context) Result {
	if !e.self.ACLs || !e.status().leaderAnswers() {
		return Result{}
	}
	ctx, cancel := context.WithTimeout(ctx, observe.Limit)
	defer cancel()
	status, err := e.Agent.ACLReplication(ctx)
	switch {
	case err != nil || status.Source == "":
		return Result{}
	case status.LastError.After(status.LastSuccess):
		quoted := cmp.Or(status.LastErrorMessage, "no cause in this version of Consul, so search the leader's log "+
			`for "replication"`)
		return Failed(checkReplication, NewFinding(CodeReplicationFailing, e.self.Datacenter,
			fmt.Sprintf("%s fails to replicate the ACLs of %s, most recently at %s; /v1/acl/replication gives %s",
				e.self.Datacenter, status.Source, status.LastError.UTC().Format(time.DateTime+" UTC"), quoted),
			fmt.Sprintf(`on each server of %s, set acl.tokens.replication to a token of %s that has acl = "write", `+
				"and check that they can reach that datacenter's servers", e.self.Datacenter, status.Source)))
	case status.LastSuccess.IsZero():
		return Skipped(checkReplication, "nothing has been replicated from %s yet, which is usual without "+
			"acl.tokens.replication",
			status.Source).moot()
	}
	return Passed(checkReplication, "the ACLs of %s were replicated", status.Source)
}
