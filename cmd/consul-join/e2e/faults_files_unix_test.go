//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// newPipe makes a FIFO, which ends when the test does.
func newPipe(t *testing.T) (path string, writer *os.File) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	writer, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = writer.Close() })
	return path, writer
}

// newEndlessPipe makes a FIFO that gives size bytes every tenth of a second.
func newEndlessPipe(t *testing.T, size int) string {
	t.Helper()
	path, writer := newPipe(t)
	go func() {
		for range time.Tick(100 * time.Millisecond) {
			if _, err := writer.Write(make([]byte, size)); err != nil {
				return
			}
		}
	}()
	return path
}

func TestAPipeThatNeverEndsIsRefusedAtTheDeadline(t *testing.T) {
	t.Parallel()
	pipe, _ := newPipe(t)
	dead := consultest.NewAddr(t).String()
	for _, flag := range []string{"--ca-file", "--ca-path", "--token-file", "--gossip-key-file"} {
		clitest.Run(t, "check", "--timeout", "100ms", "--http-addr", dead, flag, pipe, dead).WantCode(64).WantOutput(pipe, "did not end in time")
	}
}

func TestAPipeThatOnlyDripsIsGivenUpWithoutADeadline(t *testing.T) {
	t.Parallel()
	dead := consultest.NewAddr(t).String()
	running := map[string]*clitest.Process{}
	for _, flag := range []string{"--ca-file", "--token-file", "--gossip-key-file"} {
		pipe := newEndlessPipe(t, 1)
		running[pipe] = clitest.Start(t, "check", "--timeout", "0", "--http-addr", dead, flag, pipe, dead)
	}
	for pipe, process := range running {
		process.Wait().WantCode(64).WantOutput(pipe, "did not end in time")
	}
}

// On a busy host any large file comes this slowly: 4 MiB take over 4 s.
func TestAFileThatKeepsComingIsNotBlamedForTheTime(t *testing.T) {
	t.Parallel()
	pipe, dead := newEndlessPipe(t, 100_000), consultest.NewAddr(t).String()
	clitest.Run(t, "check", "--timeout", "0", "--http-addr", dead, "--ca-file", pipe, dead).WantCode(64).WantOutput(pipe, "4 MiB")
}
