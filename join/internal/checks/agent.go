package checks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/report"
)

// The codes of this check.
var (
	CodeAgentNotRunning = report.Define(report.CodeInfo{
		Code: "agent_not_running", Severity: report.SeverityError,
		Causes: "The agent is stopped, or fails to start. The message gives the cause, if the agent's files, " +
			"its log or this host show one.",
		Fix: "Fix the cause that the message gives, and start the agent.",
	})
	CodeServerTooOld = report.Define(report.CodeInfo{
		Code: "server_too_old", Severity: report.SeverityError,
		Causes: "The server was off for longer than `server_rejoin_age_max`. It runs, but never opens its API.",
		Fix: "If the other servers have a leader, move this server's data directory aside, and restart it. If " +
			"every server was off, raise `server_rejoin_age_max` instead.",
	})
	CodeAwaitingCertificate = report.Define(report.CodeInfo{
		Code: "awaiting_certificate", Severity: report.SeverityError,
		Causes: "With `auto_encrypt` or `auto_config`, the API opens only once a server has given the agent a " +
			"certificate.",
		Fix: "Name a server in `retry_join`, or fix the finding that comes with this one.",
	})
)

const checkAgent = "agent"

const defaultRejoinAgeMax = 7 * 24 * time.Hour

// checkAgent says whether the agent's API answers, and if the agent does not run, why.
func (e *examination) checkAgent(ctx context.Context) Result {
	problem := cmp.Or(e.apiFailure, e.unfit)
	if problem == nil {
		return Passed(checkAgent, "%s, a %s of %s at %s, Consul %s",
			e.self.Name, e.self.Role, e.self.Datacenter, e.gossip().Advertise, e.self.Version)
	}
	f := Failure(problem, e.name())
	switch {
	case e.unfit != nil:
	case e.stopped:
		f = e.whyStopped(ctx)
	case e.busy && (e.checkCluster(ctx).Broken() || e.commit().Broken()):
		return Skipped(checkAgent, "the agent did not answer /v1/agent/self in time, which is usual while there is "+
			"no leader")
	case e.isOutOfFiles():
		_, limit := e.Profile.OpenFiles()
		f.Message += fmt.Sprintf(": it has reached its limit of %d open files, and can accept no connection", limit)
		f.Fix, f.Steps = "raise the agent's limit of open files", []report.Step{
			{Text: "See what holds its connections:", Verbatim: fmt.Sprintf("ss -tnp | grep pid=%d,", e.Profile.PID)},
			{Text: "Raise the limit. Under systemd, set LimitNOFILE= in the agent's unit."},
			{Text: "Restart the agent."},
		}
	case e.catalog().unknownToken != "":
		f.Fix = "correct " + e.catalog().unknownToken + " (see not_registered), or pass another token with " +
			"the TokenFile option"
	case consulapi.Limits(problem):
		f.Code, f.Fix = CodeRateLimited, cmp.Or(problem.Hint, "the agent's log names the limit that was reached; "+
			"raise it under limits in the agent's configuration")
	}
	return Failed(checkAgent, e.blameClosedFile(f))
}

// isOutOfFiles allows for the few that the agent closes and opens again at any moment.
func (e *examination) isOutOfFiles() bool {
	const spare = 3
	open, limit := e.Profile.OpenFiles()
	return e.apiFailure.Reason == report.CodeAgentUnreachable && limit > 0 && open+spare >= limit
}

// blameClosedFile leads with a file that this user may not read, where it may have the API's address, its
// certificates or a token.
func (e *examination) blameClosedFile(f report.Finding) report.Finding {
	closed := slices.IndexFunc(e.Profile.Unread, func(err error) bool { return errors.Is(err, fs.ErrPermission) })
	if closed < 0 || e.apiFailure == nil {
		return f
	}
	token, _ := e.Agent.Token()
	lacksToken := f.Code == report.CodeAccessDenied && token == ""
	lacksAddress := e.Profile.Source == agent.Process && consulapi.NothingListens(e.apiFailure)
	if lacksToken || lacksAddress || f.Code == report.CodeTLSFailed {
		f.Message = fmt.Sprintf("this user can't read the agent's configuration (%v), and without it %s",
			e.Profile.Unread[closed], f.Message)
		f.Fix = "run this as a user who can read that file, such as root or the user that Consul runs as"
	}
	return f
}

func (e *examination) whyStopped(ctx context.Context) report.Finding {
	var lastWords string
	cluster.Together(func() { e.obstacles() }, func() {
		if log := e.log(); log != nil && log.LastError != "" {
			lastWords = ". The last error in its log: " + log.LastError
		}
	})
	off, mayBeOff := e.timeOff(ctx)
	switch {
	case len(e.obstacles()) > 0:
		return e.blockedBy(e.obstacles(), lastWords)
	case off > mayBeOff:
		return NewFinding(CodeServerTooOld, e.name(),
			fmt.Sprintf("%s last ran %s ago, which is past server_rejoin_age_max (%s), so it refuses to start",
				e.name(), span(off), span(mayBeOff)),
			"run consul-join doctor on another server, to see whether the cluster has a leader. If it has, "+
				"this server's old data could harm it: stop this server, move its data directory aside, and "+
				"start it again as a new server. If every server was off, or this is the only one, keep the "+
				"data: raise server_rejoin_age_max on each server, and restart them")
	case e.Profile.Known() && e.Profile.NamesNoServer():
		return NewFinding(CodeAwaitingCertificate, e.name(), NoServerNamed().Message, NoServerNamed().Fix)
	case e.awaitsCertificate(ctx):
		return e.withoutCertificate(lastWords)
	case lastWords != "":
		return NewFinding(CodeAgentNotRunning, e.name(), e.apiFailure.Message+lastWords,
			"if that error is why it stopped, fix it; then start the agent")
	}
	return NewFinding(CodeAgentNotRunning, e.name(), e.apiFailure.Message,
		"start the agent; if it stops again, its output or its log says why. If it is running, "+
			"give the address of its HTTP API with the Address option")
}

// withoutCertificate is the finding for a client whose API is closed, and which needs a server to open it.
func (e *examination) withoutCertificate(lastWords string) report.Finding {
	setting := "auto_encrypt"
	causes := "servers that it can't reach, an acl.tokens.agent without node:write, " +
		"or servers without auto_encrypt.allow_tls"
	if e.Profile.AutoConfig {
		setting, causes = "auto_config", "servers that it can't reach, or an intro token that they reject"
	}
	return NewFinding(CodeAwaitingCertificate, e.name(),
		fmt.Sprintf("%s; the agent is either stopped or waiting for a certificate, because with %s it opens its API "+
			"only once a server has given it one%s", e.apiFailure.Message, setting, lastWords),
		"if no Consul process runs, start the agent. If one does, its log says why it gets no certificate. "+
			"The usual causes are "+causes)
}

// blockedBy is the finding for an agent that can't start. Several obstacles get a step each.
func (e *examination) blockedBy(obstacles []report.Finding, lastWords string) report.Finding {
	var causes []string
	var steps []report.Step
	for _, o := range obstacles {
		causes, steps = append(causes, o.Message), append(steps, report.Step{Text: o.Fix})
	}
	f := NewFinding(CodeAgentNotRunning, e.name(),
		"the agent is not running, and can't start: "+strings.Join(causes, "; and ")+lastWords, obstacles[0].Fix)
	if len(steps) > 1 {
		f.Fix, f.Steps = "fix each cause, and then start the agent", steps
	}
	return f
}

// timeOff gives how long ago a server last ran, or zero, and its server_rejoin_age_max.
func (e *examination) timeOff(ctx context.Context) (off, limit time.Duration) {
	if !e.Profile.Known() {
		return 0, 0
	}
	var metadata struct {
		LastSeen int64 `json:"last_seen_unix"`
	}
	err := json.Unmarshal([]byte(observe.ReadStateFile(ctx, e.Profile.DataDir, "server_metadata.json")), &metadata)
	if err == nil && metadata.LastSeen > 0 {
		off = e.began.Sub(time.Unix(metadata.LastSeen, 0))
	}
	return off, cmp.Or(e.Profile.RejoinAgeMax, defaultRejoinAgeMax)
}

// awaitsCertificate is for a client that is not up, and can't be without a server. One that has stored what
// auto_config gave it can.
func (e *examination) awaitsCertificate(ctx context.Context) bool {
	if !e.stopped || !e.prober.RPC.AutoTLS {
		return false
	}
	return !e.Profile.AutoConfig || observe.ReadStateFile(ctx, e.Profile.DataDir, "auto-config.json") == ""
}
