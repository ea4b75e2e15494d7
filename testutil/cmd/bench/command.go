package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/consul-join/consul-join/testutil/internal/child"
)

// programs holds the paths of what is measured.
type programs struct{ product, consul string }

// ours is a command of consul-join, aimed at the agent whose API is at url.
func (p programs) ours(verb, url string, args ...string) command {
	return append(command{p.product, verb, "--http-addr", url}, args...)
}

// theirs is a command of Consul's.
func (p programs) theirs(verb, url string, args ...string) command {
	return append(command{p.consul, verb, "-http-addr", url}, args...)
}

// piped is a command of Consul's in a shell, piped into filter, where "$@" is args.
func (p programs) piped(verb, url, filter string, args ...string) command {
	script := `url=$1; shift; "$0" ` + verb + ` -http-addr "$url" | ` + filter
	return append(command{"sh", "-c", script, p.consul, url}, args...)
}

// command is a program and its arguments.
type command []string

func (c command) prepare(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c[0], c[1:]...)
	cmd.Env, cmd.WaitDelay = child.Env(), time.Second
	return cmd
}

func (c command) output(ctx context.Context) (string, error) {
	out, err := c.prepare(ctx).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%.2000s", strings.Join(c, " "), err, out)
	}
	return string(out), nil
}

// succeeds says whether the command exits 0.
func (c command) succeeds(ctx context.Context) (bool, error) {
	err := c.prepare(ctx).Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return false, nil
	}
	return err == nil, err
}

// time is the wall time from start to exit. A command that fails has no time.
func (c command) time(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	_, err := c.output(ctx)
	return time.Since(began), err
}

// megabytes is an amount of memory, in millions of bytes.
type megabytes float64

func (m megabytes) String() string { return fmt.Sprintf("%.1f MB", float64(m)) }

func parseKibibytes(text string) (megabytes, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("reading peak memory: %w", err)
	}
	return megabytes(n) * 1024 / 1e6, nil
}

// peak is the command's peak resident memory. A child's ru_maxrss starts at its
// parent's size, so the parent is GNU time, which is tiny, and not this process.
func (c command) peak(ctx context.Context) (megabytes, error) {
	if _, err := exec.LookPath("time"); err != nil {
		return 0, errors.New(`peak memory needs GNU time: install the package "time"`)
	}
	out, err := append(command{"time", "-f", `\n%M`}, c...).output(ctx)
	if err != nil {
		return 0, err
	}
	out = strings.TrimSpace(out)
	return parseKibibytes(out[strings.LastIndex(out, "\n")+1:])
}

// interleave measures the commands in turn, n times after a turn to warm up,
// and returns the median of each. Each turn starts one command further on.
func interleave[C any, T ~int64 | ~float64](
	ctx context.Context, n int, measure func(C, context.Context) (T, error), commands ...C,
) ([]T, error) {
	samples := make([][]T, len(commands))
	for turn := range n + 1 {
		for step := range commands {
			i := (turn + step) % len(commands)
			sample, err := measure(commands[i], ctx)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], sample)
		}
	}
	medians := make([]T, len(commands))
	for i := range samples {
		medians[i] = median(samples[i][1:])
	}
	return medians, nil
}

func median[T ~int64 | ~float64](samples []T) T {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
