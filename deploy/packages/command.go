package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// command is a program to run, with additions to this process's environment.
type command struct {
	args, env []string
	dir       string
}

func (c command) output() ([]byte, error) {
	var stderr strings.Builder
	cmd := exec.Command(c.args[0], c.args[1:]...)
	// The builder's own settings for consul-join must not shape a release.
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "CONSUL_") })
	cmd.Dir, cmd.Env, cmd.Stderr = c.dir, slices.Concat(inherited, c.env), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s%s", strings.Join(c.args, " "), err, out, &stderr)
	}
	return out, nil
}
