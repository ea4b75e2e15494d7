//go:build unix

package rollout

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// HostEnv is the environment of a shell on an agent's host. Its PATH has consul, consul-join,
// and a systemctl that has the test stop, start or restart that agent.
func HostEnv(t *testing.T, a *consultest.Agent) []string {
	t.Helper()
	dir := t.TempDir()
	fifo := func(name string) *os.File {
		path := filepath.Join(dir, name)
		made := syscall.Mkfifo(path, 0o600)
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			t.Fatal(made, err)
		}
		t.Cleanup(func() { _ = file.Close() })
		return file
	}
	orders, codes := fifo("orders"), fifo("codes")
	script := fmt.Sprintf("#!/bin/sh\necho \"$*\" >'%s'; read -r code <'%s'; exit $code\n", orders.Name(), codes.Name())
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "systemctl"), []byte(script), 0o700), //nolint:gosec // it is a program
		os.Symlink(clitest.Binary(t), filepath.Join(dir, "consul-join")),
		os.Symlink(consultest.Need(t), filepath.Join(dir, "consul")),
	); err != nil {
		t.Fatal(err)
	}
	go func() {
		for lines := bufio.NewScanner(orders); lines.Scan(); {
			code := 0
			switch order := lines.Text(); {
			case order == "stop consul":
				a.Kill()
			case order == "start consul" && a.Start(t.Context()) == nil:
			case order == "restart consul" && a.Restart(t.Context()) == nil:
			default:
				code = 1
			}
			_, _ = fmt.Fprintln(codes, code)
		}
	}()
	return []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "CONSUL_HTTP_ADDR=" + a.URL()}
}
