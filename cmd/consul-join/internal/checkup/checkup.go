// Package checkup examines the host of a Consul agent: what would stop its
// start, and what its log says. It uses no more rights than the agent has.
package checkup

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
	"github.com/consul-join/consul-join/cmd/consul-join/internal/findagent"
	"github.com/consul-join/consul-join/internal/account"
	"github.com/consul-join/consul-join/internal/uninterruptible"
	"github.com/consul-join/consul-join/join"
)

// Host is the Host of [join.NodeSettings].
type Host struct {
	agent    *findagent.Agent
	node     consulconfig.Node
	contents consulconfig.Contents
}

// New takes what was found of the agent, and what its files say.
func New(agent *findagent.Agent, node consulconfig.Node, contents consulconfig.Contents) *Host {
	return &Host{agent, node, contents}
}

func obstacle(fix, format string, args ...any) []join.Finding {
	return []join.Finding{{Message: fmt.Sprintf(format, args...), Fix: fix}}
}

// Obstacles says what would stop the agent's next start. For one that is running, it looks only at what is
// quick to see.
func (h *Host) Obstacles(ctx context.Context, running bool) []join.Finding {
	hasProcess := h.agent.Source == findagent.Process
	if running && !hasProcess {
		return nil // the files may be another host's, or only a part
	}
	// A disk can hang.
	found, _ := uninterruptible.Do(ctx, fmt.Sprintf("obstacles %p", h), func() ([]join.Finding, error) {
		found := slices.Concat(h.unreadFiles(), h.dataDirectory(ctx, hasProcess), h.addresses(), h.unitAwaitsJoin(ctx))
		if !hasProcess {
			found = slices.Concat(found, h.takenPorts(), h.certificates(ctx))
		}
		return found, nil
	})
	if len(found) == 0 && !hasProcess {
		return h.validate(ctx)
	}
	return found
}

// unitAwaitsJoin is for a start that hangs or has timed out. Consul tells systemd that it is ready only after a
// join of its own.
func (h *Host) unitAwaitsJoin(ctx context.Context) []join.Finding {
	a := h.agent
	if a.Unit == "" || a.Wrapped || !a.Complete() || len(a.Config.RetryJoinLAN)+len(a.Config.Written) > 0 {
		return nil
	}
	env, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", a.PID))
	if err == nil && !bytes.Contains(env, []byte("NOTIFY_SOCKET=")) {
		return nil // which spares most healthy nodes the question
	}
	//nolint:gosec // a unit's name
	show := exec.CommandContext(ctx, "systemctl", "show", "--property=Type,SubState,Result,MainPID", "--", a.Unit)
	state := strings.Fields(output(show))
	is := func(property string) bool { return slices.Contains(state, property) }
	hangs := is("SubState=start") && is(fmt.Sprint("MainPID=", a.PID))
	if !is("Type=notify") || !hangs && !is("Result=timeout") {
		return nil
	}
	return obstacle("set Type=exec in a drop-in for the unit; or set retry_join, on a lone server to its own address",
		"%s has Type=notify and the agent has no retry_join, so systemd waits for a join that is never made, "+
			"and stops the agent when the start times out", a.Unit)
}

// user is the agent's. Where nothing names one, it is whoever owns the agent's data.
func (h *Host) user() account.Account {
	uid := os.Geteuid()
	if owner := h.agent.Owner; owner != nil {
		uid = owner.UID
	} else if uid == 0 {
		for _, path := range append([]string{h.agent.Config.DataDir.Value}, h.contents.Files...) {
			if info, err := os.Stat(path); err == nil && uid == 0 {
				uid, _ = account.Owner(info)
			}
		}
	}
	user, _ := account.Lookup(strconv.Itoa(uid))
	if user.UID = uid; h.agent.Owner != nil {
		user.GID = h.agent.Owner.GID
	}
	return user
}

// unlessAFlag is for what rests on a setting's absence.
func (h *Host) unlessAFlag() string {
	if h.agent.Complete() {
		return ""
	}
	return " (its command line was not seen, and may say otherwise)"
}
