package restart

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/consul-join/consul-join/internal/ownchild"
	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// exitCoder is an error that has a program's exit code, as [exec.ExitError] does.
type exitCoder interface {
	error
	ExitCode() int
}

// unitOf passes over a unit that the agent only happens to be in, such as that of cron or sshd.
func unitOf(next *agent.Profile) string {
	if next.Source == agent.Unit || strings.Contains(next.Unit, "consul") {
		return next.Unit
	}
	return "consul.service"
}

func (r *restart) runProgram(ctx context.Context) *report.Error {
	if cluster.Expired(ctx) {
		return r.outOfTime("raise the context's timeout")
	}
	name, program := "the restart command", r.Program
	if program == nil {
		unit := unitOf(r.next)
		name = "systemctl restart " + unit
		program = func(ctx context.Context) error { return restartUnit(ctx, unit) }
	}
	r.result.Changed = true
	r.begin(report.StepProgram, "waiting for "+name+" to end")
	err := program(ctx)
	switch {
	case err == nil:
		return nil
	case cluster.Expired(ctx):
		return r.outOfTime("see whether the agent is still stopping, or does not start: run consul-join doctor")
	}
	r.result.ProgramExitCode = 1
	if exit, hasCode := errors.AsType[exitCoder](err); hasCode && exit.ExitCode() > 0 {
		r.result.ProgramExitCode = exit.ExitCode()
	}
	return &report.Error{Reason: report.CodeProgramFailed, Message: name + " failed: " + err.Error(), Cause: err}
}

func restartUnit(ctx context.Context, unit string) error {
	var said bytes.Buffer
	cmd := exec.CommandContext(ctx, "systemctl", "restart", unit) //nolint:gosec // a unit's name
	cmd.Stderr, cmd.WaitDelay = &said, time.Second
	err := ownchild.Run(cmd)
	if err != nil && said.Len() > 0 {
		return fmt.Errorf("%w: %s", err, strings.Join(strings.Fields(said.String()), " "))
	}
	return err
}
