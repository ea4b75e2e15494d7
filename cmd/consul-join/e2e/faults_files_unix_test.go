//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestAPipeThatNeverEndsIsRefusedAtTheDeadline(t *testing.T) {
	t.Parallel()
	pipe, dead := filepath.Join(t.TempDir(), "pipe"), consultest.NewAddr(t).String()
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	writer, err := os.OpenFile(pipe, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = writer.Close() }()
	for _, flag := range []string{"--ca-file", "--ca-path", "--token-file", "--gossip-key-file"} {
		clitest.Run(t, "check", "--timeout", "100ms", "--http-addr", dead, flag, pipe, dead).WantCode(64).WantOutput(pipe, "did not end in time")
	}
}
