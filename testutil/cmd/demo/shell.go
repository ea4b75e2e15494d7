package main

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/consul-join/consul-join/testutil/internal/child"
)

// shell runs commands and prints them as a terminal session would show them.
type shell struct {
	out      io.Writer
	programs map[string]string // name to path
	exported []string
	started  bool
}

func (sh *shell) comment(text string) {
	if sh.started {
		fmt.Fprintln(sh.out)
	}
	sh.started = true
	fmt.Fprintln(sh.out, "#", text)
}

func (sh *shell) export(name, value string) {
	sh.exported = append(sh.exported, name+"="+value)
	fmt.Fprintf(sh.out, "$ export %s=%s\n", name, value)
}

func (sh *shell) run(ctx context.Context, command string, wantCode int) error {
	fmt.Fprintln(sh.out, "$", command)
	argv := strings.Fields(command)
	cmd := exec.CommandContext(ctx, sh.programs[argv[0]], argv[1:]...)
	cmd.Env = append(child.Env(), sh.exported...)
	cmd.Stdout, cmd.Stderr = sh.out, sh.out
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	code := cmd.ProcessState.ExitCode()
	if code != 0 {
		fmt.Fprintf(sh.out, "[exit code %d]\n", code)
	}
	if code != wantCode {
		return fmt.Errorf("%s: exit code %d, want %d", command, code, wantCode)
	}
	return nil
}
