package join

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
)

// wrapUp is kept back from a deadline, so that the whole command ends by it.
const wrapUp = 250 * time.Millisecond

// NodeSettings is what an agent's files say of the node, beside [Configured].
// Leave empty what they don't set: the agent's command line may.
type NodeSettings struct {
	Name, ID, Datacenter string
	Server               bool
	Bind, Advertise      netip.Addr
	// AutoTLS is set where auto_encrypt or auto_config gives a client its certificate.
	AutoTLS bool
	// AutoConfig is set where auto_config gives it its gossip key too, from
	// AutoConfigServers: the server_addresses, which are at RPCPort unless they name one.
	AutoConfig        bool
	AutoConfigServers []string
	RPCPort           uint16 // ports.server
	// RejoinAgeMax is server_rejoin_age_max. Zero means Consul's seven days.
	RejoinAgeMax time.Duration
}

// Diagnosis is the result of [Joiner.Doctor].
type Diagnosis struct {
	// Healthy is set when no finding is an error.
	Healthy bool `json:"healthy"`
	// Reason is empty unless the agent's API was closed or denied everything, or the run itself failed.
	Reason         Reason       `json:"reason,omitempty"`
	Message        string       `json:"message"`
	Pool           Pool         `json:"pool"`
	ElapsedSeconds float64      `json:"elapsed_seconds"`
	Agent          *AgentReport `json:"agent"`    // nil when the agent did not say who it is
	Findings       []Finding    `json:"findings"` // gravest first
	Checks         []Check      `json:"checks"`
}

// ExitCode returns the code that consul-join doctor exits with: that of the
// Reason if there is one, 1 for an error, and otherwise 0.
func (d Diagnosis) ExitCode() int {
	switch {
	case d.Reason != "":
		return d.Reason.ExitCode()
	case !d.Healthy:
		return ReasonNotJoined.ExitCode()
	}
	return 0
}

// Doctor says whether the agent really works, and if not, why. It needs no
// targets, never joins, and goes on where the agent's API is closed. node is
// nil where the agent's files were not read.
//
// It probes from this host, whatever [Config.Network] is. The catalog and the
// token are examined only if the agent is a [*Client]. What ctx cuts short is skipped.
func (j *Joiner) Doctor(ctx context.Context, node *NodeSettings) Diagnosis {
	began := time.Now()
	if deadline, has := ctx.Deadline(); has {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-min(wrapUp, time.Until(deadline)/10)))
		defer cancel()
	}
	e := newExamination(j, node)
	var result diagnose.Result
	if bug := cluster.Catch(func() { e.gather(ctx); result = diagnose.Examine(&e.facts) }); bug != nil {
		e.abort = bug
	}

	d := Diagnosis{Pool: j.config.Pool}
	switch {
	case e.abort != nil:
		d.Reason, result = e.abort.Reason, diagnose.Result{Findings: []cluster.Finding{diagnose.Failure(e.abort, "consul-join")}}
	case e.facts.Busy && !result.Has(Code(ReasonAgentUnreachable)):
	case e.facts.API != nil:
		d.Reason = e.facts.API.Reason
	default:
		d.Agent = e.agentReport()
	}
	d.Healthy, d.Findings, d.Checks = !result.Broken(), exportedFindings(result.GravestFirst()), exportedChecks(result.Checks)
	d.Message, d.ElapsedSeconds = d.tally(), secondsSince(began)
	return d
}

func (d Diagnosis) tally() string {
	severities, results := map[Severity]int{}, map[CheckResult]int{}
	for _, f := range d.Findings {
		severities[f.Severity]++
	}
	for _, c := range d.Checks {
		results[c.Result]++
	}
	var found []string
	for _, severity := range []Severity{SeverityError, SeverityWarning} {
		if n := severities[severity]; n > 0 {
			found = append(found, cluster.Count(n, string(severity), string(severity)+"s"))
		}
	}
	if len(found) == 0 {
		found = []string{"no finding"}
	}
	return fmt.Sprintf("%s; %d of %d checks passed, %d skipped", strings.Join(found, " and "), results[CheckPassed], len(d.Checks), results[CheckSkipped])
}
