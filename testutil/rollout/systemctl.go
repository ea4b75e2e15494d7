package rollout

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// serveSystemctl writes a systemctl into dir, which has obey stop, start or restart the unit consul.
func serveSystemctl(dir string, obey func(verb string) error) (stop func(), err error) {
	ordersPath, codesPath := filepath.Join(dir, "orders"), filepath.Join(dir, "codes")
	script := fmt.Sprintf("#!/bin/sh\necho \"$*\" >'%s'; read -r code <'%s'; exit $code\n", ordersPath, codesPath)
	if err := errors.Join(
		exec.Command("mkfifo", ordersPath, codesPath).Run(),
		os.WriteFile(filepath.Join(dir, "systemctl"), []byte(script), 0o700), //nolint:gosec // it is a program
	); err != nil {
		return nil, err
	}
	orders, ordersErr := os.OpenFile(ordersPath, os.O_RDWR, 0)
	codes, codesErr := os.OpenFile(codesPath, os.O_RDWR, 0)
	if err := errors.Join(ordersErr, codesErr); err != nil {
		return nil, err
	}
	go func() {
		for lines := bufio.NewScanner(orders); lines.Scan(); {
			verb, unit, _ := strings.Cut(lines.Text(), " ")
			code := 0
			if strings.TrimSuffix(unit, ".service") != "consul" || obey(verb) != nil {
				code = 1
			}
			_, _ = fmt.Fprintln(codes, code)
		}
	}()
	return func() { _, _ = orders.Close(), codes.Close() }, nil
}

func shellEnv(dir string, a *consultest.Agent) []string {
	return []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "CONSUL_HTTP_ADDR=" + a.URL()}
}

// HostEnv is the environment of a shell on an agent's host. Its PATH has consul, consul-join,
// and a systemctl that has the test stop, start or restart that agent.
func HostEnv(t *testing.T, a *consultest.Agent) []string {
	t.Helper()
	return HostEnvWith(t, a, func(verb string) error { return obey(t.Context(), a, verb) })
}

// HostEnvWith is [HostEnv] with a systemctl that does what the test says.
func HostEnvWith(t *testing.T, a *consultest.Agent, obey func(verb string) error) []string {
	t.Helper()
	dir := t.TempDir()
	stop, err := serveSystemctl(dir, obey)
	if err := errors.Join(err,
		os.Symlink(clitest.Binary(t), filepath.Join(dir, "consul-join")),
		os.Symlink(consultest.Need(t), filepath.Join(dir, "consul")),
	); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return shellEnv(dir, a)
}

func obey(ctx context.Context, a *consultest.Agent, verb string) error {
	switch verb {
	case "stop":
		a.Kill()
		return nil
	case "start":
		return a.Start(ctx)
	case "restart":
		return a.Restart(ctx)
	}
	return errors.ErrUnsupported
}
