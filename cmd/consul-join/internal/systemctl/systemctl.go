// Package systemctl starts systemd's units, and reads their state and their log.
package systemctl

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/consul-join/consul-join/internal/ownchild"
)

// Unit is the state of a service at one moment.
type Unit struct {
	// Status is what the service last said of itself, as systemctl status shows it.
	Status string

	activeState, job, invocation string
}

// Active reports whether the unit has finished starting, and is not about to be restarted.
func (u Unit) Active() bool { return u.activeState == "active" && u.job == "" }

// Down reports whether the unit is stopped, and systemd is not about to start it.
func (u Unit) Down() bool { return u.Failed() || u.activeState == "inactive" && u.job == "" }

// Failed reports whether the unit is down because of a failure.
func (u Unit) Failed() bool { return u.activeState == "failed" && u.job == "" }

// Show reads a unit's state.
func Show(ctx context.Context, name string) (Unit, error) {
	text, err := run(ctx, "systemctl", "show", "--property=ActiveState,Job,InvocationID,StatusText", name)
	properties := map[string]string{}
	for line := range strings.SplitSeq(text, "\n") {
		key, value, _ := strings.Cut(line, "=")
		properties[key] = value
	}
	return Unit{
		Status:      properties["StatusText"],
		activeState: properties["ActiveState"], job: properties["Job"], invocation: properties["InvocationID"],
	}, err
}

// Start asks for a unit's start, and does not wait for it.
func Start(ctx context.Context, name string) error {
	_, err := run(ctx, "systemctl", "start", "--no-block", "--no-ask-password", name)
	return err
}

// LastWords gives the end of what the unit's latest start has logged, on one line.
func (u Unit) LastWords(ctx context.Context) string {
	_, _ = run(ctx, "journalctl", "--sync") // without it, the last lines may be missing
	text, _ := run(ctx, "journalctl", "--quiet", "--output=cat", "--lines=3", "_SYSTEMD_INVOCATION_ID="+u.invocation)
	return strings.ReplaceAll(text, "\n", "; ")
}

func run(ctx context.Context, program string, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := ownchild.Run(cmd)
	if cmd.Process == nil {
		return "", err
	}
	if err != nil {
		return "", fmt.Errorf("%s %s: %s (%w)", program, args[0], strings.Join(strings.Fields(stderr.String()), " "), err)
	}
	return strings.TrimSpace(stdout.String()), nil
}
