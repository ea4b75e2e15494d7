package checks

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/report"
)

// The codes of this check.
var (
	CodeCannotStart = report.Define(report.CodeInfo{
		Code: "cannot_start", Severity: report.SeverityWarning,
		HiddenBy: []report.Code{CodeAgentNotRunning},
		Causes: "The agent's next start will fail. The cause may be a damaged file, a directory that it can't " +
			"write, a full disk, a port in use, a wrong address or certificate, " +
			"a systemd unit that waits for a join, or files that `consul validate` rejects.",
		Fix: "Fix the cause that the message gives, before the agent is restarted.",
	})
	CodeRestartNeeded = report.Define(report.CodeInfo{
		Code: "restart_needed", Severity: report.SeverityWarning,
		Causes: "The agent's configuration has changed since it started, in settings that `consul reload` does " +
			"not apply.",
		Fix: "Restart the agent, or undo the change.",
	})
	CodeStaleEncrypt = report.Define(report.CodeInfo{
		Code: "stale_encrypt", Severity: report.SeverityWarning,
		HiddenBy: []report.Code{report.CodeWrongGossipKey},
		Causes: "`encrypt` is not in the stored keyring, as after a rotation. " +
			"If the data directory is ever emptied, the agent starts with the wrong gossip key and can't join.",
		Fix: "Set `encrypt` to the key in use.",
	})
)

const checkNextStart = "next start"

// checkNextStart finds what will go wrong at the agent's next start. There is no check where nothing will.
func (e *examination) checkNextStart(ctx context.Context) Result {
	var findings []report.Finding
	if !e.stopped { // or they are why it has stopped
		findings = Obstacles(e.name(), e.obstacles()).Findings
	}
	if !e.Profile.Known() || e.elsewhere || e.apiFailure != nil {
		return Failed(checkNextStart, findings...)
	}
	if unapplied := e.unappliedSettings(); len(unapplied) > 0 {
		findings = append(findings, NewFinding(CodeRestartNeeded, e.name(),
			"the agent's configuration has changed since it started, "+
				"and these settings are not in effect: "+strings.Join(unapplied, ", "),
			"restart the agent, or undo the change; consul reload does not apply these settings"))
	}
	if keyring := e.keyringWithoutEncrypt(ctx); keyring != "" {
		findings = append(findings, NewFinding(CodeStaleEncrypt, e.name(),
			fmt.Sprintf("the gossip key in the setting encrypt is not in the keyring %s. The agent uses the keyring "+
				"for now, but if its data directory is ever emptied, it will start with the wrong key and "+
				"can't join", keyring),
			"set encrypt to the key in use, which consul keyring -list shows"))
	}
	return Failed(checkNextStart, findings...)
}

func (e *examination) findObstacles(ctx context.Context) []report.Finding {
	if !e.isOnThisHost() {
		return nil
	}
	obstacles := e.Profile.Obstacles(ctx, !e.stopped)
	if len(obstacles) == 0 && e.stopped {
		return DamagedRaftStore(ctx, &e.Profile, e.Network)
	}
	return obstacles
}

// NoServerNamed is the obstacle of an auto_encrypt client without a retry_join.
func NoServerNamed() report.Finding {
	return report.Finding{
		Message: "no server is named in retry_join, and with auto_encrypt the agent opens its API only once one has " +
			"given it a certificate",
		Fix: "set retry_join to the servers' name or addresses in the agent's configuration, and restart the " +
			"agent. For a target that retry_join can't use, such as an SRV record, start the agent as in: " +
			"consul-join run _gossip._tcp.example.com -- consul agent -config-dir /etc/consul.d",
	}
}

// Obstacles makes warnings of what would stop an agent's start. There is no check where there are none.
func Obstacles(name string, obstacles []report.Finding) Result {
	return Failed(checkNextStart, mapped(obstacles, func(o report.Finding) report.Finding {
		return NewFinding(CodeCannotStart, name, "the agent's next start will fail: "+o.Message, o.Fix)
	})...)
}

// unappliedSettings names those that decide where the agent belongs, if its files and its own account differ.
func (e *examination) unappliedSettings() (names []string) {
	files, self := &e.Profile, &e.self
	if files.Source != agent.Process {
		return nil
	}
	for name, differs := range map[string]bool{
		"node_name":  files.Name != "" && files.Name != self.Name,
		"datacenter": files.Datacenter != "" && files.Datacenter != self.Datacenter,
		"server":     files.Server && !self.IsServer(),
		"encrypt":    files.Gossip.Key != "" && !self.LAN.Encrypted,
		"retry_join": files.RetryJoin.IsSet() && self.DataDir != "" && len(self.LAN.RetryJoin) == 0 && !e.knowsAServer(),
	} {
		if differs {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// keyringWithoutEncrypt names the stored keyring, if it lacks the key that the files have.
func (e *examination) keyringWithoutEncrypt(ctx context.Context) string {
	own, err := base64.StdEncoding.DecodeString(string(e.Profile.Gossip.Key))
	if err != nil || len(own) == 0 || e.self.NoKeyringFile {
		return ""
	}
	stored := gossip.KeySearch{Profile: &e.Profile, Self: &e.self, Pool: cluster.LAN}.Find(ctx)
	if slices.ContainsFunc(stored.List, func(key []byte) bool { return bytes.Equal(key, own) }) {
		return ""
	}
	return stored.Keyring
}
