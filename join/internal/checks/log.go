package checks

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// CodeAgentComplains is the code of this check.
var CodeAgentComplains = report.Define(report.CodeInfo{
	Code: "agent_complains", Severity: report.SeverityWarning, HiddenByAnyError: true,
	Causes: "The agent keeps logging an error that no other finding explains. It has come at least five times, " +
		"for at least 30 s, and within the last minute.",
	Fix: "Fix the error in the quoted line.",
})

const checkLog = "log"

// An error counts once it has lasted, and while it goes on.
const (
	leastRepeats     = 5
	leastErrorSpan   = 30 * time.Second
	latestErrorAge   = time.Minute
	oldestErrorAge   = 15 * time.Minute
	complaintsQuoted = 3
)

// othersFaults match what the agent logs when another program does wrong, such as a
// request that is denied or malformed, or a port scan.
var othersFaults = []string{
	`agent\.http\b`, `Request error`, `\bfrom=`, `"from":`, `RPC failed to server`, `ADS (delta )?stream`,
	`agent\.(server\.)?(rpc|grpc)\b.*(conn=|"conn":|accept)`, `memberlist.*(Received|[Dd]ecrypt|decode|receive|too short)`,
}

// testedDirectly match the errors of an election, or of a member that restarts. Other checks say whether
// those are over.
var testedDirectly = []string{
	`No cluster leader|No known Consul servers|leadership lost|not the leader|leader not found|lead thread`,
	`(raft|memberlist|serf|yamux|rpc error).*(refused|reset|broken pipe|EOF|timeout|no route|shutdown|closed)`,
}

// checkLog finds a fault that no check knows by the agent's own words. It is left out where no log can be read.
func (e *examination) checkLog(context.Context) Result {
	if e.stopped || e.log() == nil {
		return Result{}
	}
	return complaints(e.name(), e.log(), time.Now())
}

func complaints(name string, log *report.AgentLog, now time.Time) Result {
	var findings []report.Finding
	for _, repeated := range log.Repeated {
		times := cluster.Where(repeated.Times, func(at time.Time) bool { return now.Sub(at) < oldestErrorAge })
		if len(times) < leastRepeats {
			continue
		}
		latest, span := times[0], times[0].Sub(times[len(times)-1])
		if span < leastErrorSpan || now.Sub(latest) > latestErrorAge || isNoComplaint(repeated.Line) {
			continue
		}
		findings = append(findings, NewFinding(CodeAgentComplains, name,
			fmt.Sprintf("the agent has logged this %d times in %s: %s", len(times), span.Round(time.Second), repeated.Line),
			"fix the error in that line; for the lines around it, read "+log.Source))
	}
	if len(findings) > 0 {
		return Failed(checkLog, cluster.First(complaintsQuoted, findings)...)
	}
	return Passed(checkLog, "no error keeps repeating in %s", log.Source)
}

// explainByLog gives the errors that show only a symptom the agent's own word on their cause. Where
// several errors come round together, the first of them sets off the rest.
func (e *examination) explainByLog(findings []report.Finding) {
	symptom := slices.IndexFunc(findings, func(f report.Finding) bool {
		return f.Code == CodeCannotCommit || f.Code == CodeNoLeader
	})
	if symptom < 0 || e.log() == nil {
		return
	}
	for _, repeated := range slices.Backward(e.log().Repeated) {
		goesOn := len(repeated.Times) > 1 && time.Since(repeated.Times[1]) < latestErrorAge
		if goesOn && !isNoComplaint(repeated.Line) {
			f := &findings[symptom]
			f.Message += ". This agent keeps logging: " + repeated.Line
			f.Fix = "that error is the likely cause, so correct what it names, in the servers' configuration files " +
				"if it is there, and restart them. If it is not the cause, " + f.Fix
			return
		}
	}
}

func isNoComplaint(line string) bool {
	return regexp.MustCompile(strings.Join(slices.Concat(othersFaults, testedDirectly), "|")).MatchString(line)
}

func (e *examination) readLog(ctx context.Context) *report.AgentLog {
	if !e.isOnThisHost() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return e.Profile.LastErrors(ctx)
}
