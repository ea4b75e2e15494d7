package agent

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-join/consul-join/internal/account"
	"github.com/consul-join/consul-join/internal/uninterruptible"
	"github.com/consul-join/consul-join/join/report"
)

func obstacle(fix, format string, args ...any) []report.Finding {
	return []report.Finding{{Message: fmt.Sprintf(format, args...), Fix: fix}}
}

// Obstacles says what on this host would stop the agent's next start, as the Message and the Fix of each finding.
// It uses no more rights than the agent has.
func (p *Profile) Obstacles(ctx context.Context, running bool) []report.Finding {
	hasProcess := p.Source == Process
	if p.found == nil || running && !hasProcess {
		return nil // the files may be another host's, or only a part
	}
	type obstacles struct {
		found    []report.Finding
		untested bool
	}
	// A disk can hang.
	seen, _ := uninterruptible.Do(ctx, fmt.Sprintf("obstacles %p", p), func() (obstacles, error) {
		ports := p.ports(ctx)
		found := slices.Concat(p.unreadFiles(), p.dataDirectory(ctx, hasProcess), p.addresses(ports), p.unitAwaitsJoin(ctx))
		if !hasProcess {
			found = append(found, p.takenPorts(ports)...)
		}
		// Files that the agent has started with are sound, and Consul's own judgement takes a tenth of a second.
		return obstacles{append(found, p.certificates(ctx)...), !hasProcess || p.changedSinceStart()}, nil
	})
	if len(seen.found) == 0 && seen.untested {
		return p.Validate(ctx)
	}
	return seen.found
}

// unitAwaitsJoin is for a start that hangs or has timed out. Consul tells systemd that it is ready only after a
// join of its own.
func (p *Profile) unitAwaitsJoin(ctx context.Context) []report.Finding {
	if p.Unit == "" || p.wrapped || p.Coverage != Complete || p.RetryJoin.IsSet() || len(p.Written) > 0 {
		return nil
	}
	env, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p.PID))
	if err == nil && !bytes.Contains(env, []byte("NOTIFY_SOCKET=")) {
		return nil // which spares most healthy nodes the question
	}
	//nolint:gosec // a unit's name
	show := exec.CommandContext(ctx, "systemctl", "show", "--property=Type,SubState,Result,MainPID", "--", p.Unit)
	state := strings.Fields(output(show))
	is := func(property string) bool { return slices.Contains(state, property) }
	hangs := is("SubState=start") && is(fmt.Sprint("MainPID=", p.PID))
	if !is("Type=notify") || !hangs && !is("Result=timeout") {
		return nil
	}
	return obstacle("set Type=exec in a drop-in for the unit; or set retry_join, on a lone server to its own address",
		"%s has Type=notify and the agent has no retry_join, so systemd waits for a join that is never made, "+
			"and stops the agent when the start times out", p.Unit)
}

// user is the agent's. Where nothing names one, it is whoever owns the agent's data.
func (p *Profile) user() account.Account {
	uid := os.Geteuid()
	if owner := p.Owner; owner != nil {
		uid = owner.UID
	} else if uid == 0 {
		for _, path := range append([]string{p.DataDir}, p.config.Files...) {
			if info, err := os.Stat(path); err == nil && uid == 0 {
				uid, _ = account.Owner(info)
			}
		}
	}
	user, _ := account.Lookup(strconv.Itoa(uid))
	user.UID = uid
	if p.Owner != nil {
		user.GID, user.Groups = p.Owner.GID, append(user.Groups, p.Owner.Groups...)
	}
	return user
}

// unlessAFlag is for what rests on a setting's absence.
func (p *Profile) unlessAFlag() string {
	if p.Coverage == Complete {
		return ""
	}
	return " (judged from its files alone: ignore this if a flag such as -bind supplies the setting)"
}
