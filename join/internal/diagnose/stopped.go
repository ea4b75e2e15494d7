package diagnose

import (
	"fmt"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/report"
)

const checkStart = "next start"

// Stopped is what the files say of an agent whose API can't be reached.
type Stopped struct {
	// Closed is set where the agent listens neither on its API nor on its gossip port.
	Closed bool
	// AutoTLS is set for a client that can't start without a certificate from a server.
	AutoTLS       bool
	NoServerNamed bool
	LastSeen      time.Time // when a server last ran; zero if not known
	RejoinAgeMax  time.Duration
}

// NoServerNamed is the obstacle of an auto_encrypt client without a retry_join.
func NoServerNamed() report.Finding {
	return report.Finding{
		Message: "no server is named in retry_join, and with auto_encrypt the agent opens its API only once one has " +
			"given it a certificate",
		Fix: "set retry_join in its files; or start it with consul-join run TARGET, " +
			"or after preflight --write FILE TARGET",
	}
}

// Obstacles makes warnings of what would stop an agent's start. There is no check where there are none.
func Obstacles(agent string, obstacles []report.Finding) Result {
	findings := make([]report.Finding, len(obstacles))
	for i, o := range obstacles {
		findings[i] = newFinding(report.CodeCannotStart, agent, "the agent's next start will fail: "+o.Message, o.Fix)
	}
	return failed(checkStart, findings...)
}

func (a *Agent) nextStart() Result {
	var findings []report.Finding
	if !a.Stopped.Closed {
		findings = Obstacles(a.name(), a.Obstacles).Findings
	}
	if len(a.Unapplied) > 0 {
		findings = append(findings, newFinding(report.CodeRestartNeeded, a.name(),
			"the agent was started before its files were changed, and does not run with their "+strings.Join(a.Unapplied, ", "),
			"restart it, or undo the change: a reload does not apply these"))
	}
	if a.StaleEncrypt != "" {
		findings = append(findings, newFinding(report.CodeStaleEncrypt, a.name(),
			fmt.Sprintf("the key in encrypt is not in the keyring %s, which overrides it; "+
				"the agent is locked out on the day that its data directory is emptied", a.StaleEncrypt),
			"set encrypt to the key in use, which consul keyring -list shows"))
	}
	return failed(checkStart, findings...)
}

func (a *Agent) whyClosed() report.Finding {
	var lastWords string
	if a.Log != nil && a.Log.LastError != "" {
		lastWords = ". The last error in its log: " + a.Log.LastError
	}
	switch off := a.Now.Sub(a.Stopped.LastSeen); {
	case len(a.Obstacles) > 0:
		var causes, fixes []string
		for _, o := range a.Obstacles {
			causes, fixes = append(causes, o.Message), append(fixes, o.Fix)
		}
		return newFinding(report.CodeAgentNotRunning, a.name(),
			"the agent does not run, and can't start: "+strings.Join(causes, "; and ")+lastWords, strings.Join(fixes, "; and "))
	case !a.Stopped.LastSeen.IsZero() && off > a.Stopped.RejoinAgeMax:
		return newFinding(report.CodeServerTooOld, a.name(),
			fmt.Sprintf("%s last ran %s ago, which is past server_rejoin_age_max (%s), so it refuses to start", a.name(),
				span(off), span(a.Stopped.RejoinAgeMax)),
			"if its cluster still runs, empty its data directory, so that it joins as a new server. "+
				"If it has the only copy of the data, "+
				"raise server_rejoin_age_max instead; old data can harm a cluster that has moved on")
	case a.Stopped.NoServerNamed:
		return newFinding(report.CodeAwaitingCertificate, a.name(), NoServerNamed().Message, NoServerNamed().Fix)
	case a.Stopped.AutoTLS:
		return newFinding(report.CodeAwaitingCertificate, a.name(),
			a.API.Message+"; with auto_encrypt or auto_config it opens its API only once a server has given it a "+
				"certificate"+lastWords,
			"check that the agent runs, and mend any other finding here; its log says why each request fails, "+
				"such as an agent token without node:write, servers without auto_encrypt.allow_tls, "+
				"or an intro token that they turn down")
	case lastWords != "":
		return newFinding(report.CodeAgentNotRunning, a.name(), a.API.Message+lastWords,
			"if that error is why it stopped, mend it; then start the agent")
	}
	return newFinding(report.CodeAgentNotRunning, a.name(), a.API.Message,
		"start the agent; if it stops again, its output or its log says why. If it does run, give its API with --http-addr")
}
