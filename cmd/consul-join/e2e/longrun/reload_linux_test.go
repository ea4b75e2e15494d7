package longrun

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestAChangeIsTakenWhileTheKeyFileIsMissing(t *testing.T) {
	t.Parallel()
	cfg := consultest.Config{GossipKey: consultest.NewGossipKey()}
	server, client := newServer(t, cfg), consultest.New(t, cfg)
	keyFile := tempFile(t, cfg.GossipKey)
	setRetryJoin(t, client, nowhere(t))
	w := watch(t, "--config-dir", client.ConfigDir(), "--gossip-key-file", keyFile)
	w.waitRounds(1)

	must(t, os.Remove(keyFile))
	setRetryJoin(t, client, server.Target())
	waitText(t, w.log, "read the changed configuration")
	w.waitRounds(1)
	writeFile(t, keyFile, cfg.GossipKey)
	w.waitJoinedTo(server, client)
}

// deadMount is a FUSE file system that nobody serves, so that every call on it waits.
type deadMount struct{ device *os.File }

func newDeadMount(t *testing.T) deadMount {
	t.Helper()
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil || os.Geteuid() != 0 {
		t.Skipf("a mount that hangs needs root and FUSE: %v", err)
	}
	t.Cleanup(func() { _ = device.Close() })
	return deadMount{device}
}

// cover mounts it over a directory, for a process that has a mount namespace of its own.
func (m deadMount) cover(t *testing.T, pid int, dir string) {
	t.Helper()
	mount := exec.CommandContext(t.Context(), "nsenter", "--mount", "--target", strconv.Itoa(pid),
		"mount", "--internal-only", "--no-canonicalize", "--no-mtab", "-t", "fuse",
		"-o", "fd=3,rootmode=40000,user_id=0,group_id=0", "dead", dir)
	mount.ExtraFiles = []*os.File{m.device}
	if out, err := mount.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestWatchOutlivesADeadMount(t *testing.T) {
	t.Parallel()
	mount := newDeadMount(t)
	server, client := consultest.NewUnstarted(t, consultest.Config{BootstrapExpect: 1}), newClient(t)
	setRetryJoin(t, client, server.Target())
	w := &watcher{t: t, listen: nowhere(t)}
	w.Process = clitest.Command{
		Args: []string{"watch", "--listen", w.listen, "--config-dir", client.ConfigDir()},
		Env:  briskPace, Under: []string{"unshare", "--mount"},
	}.Start(t)
	w.waitRounds(1)

	mount.cover(t, w.PID(), client.ConfigDir())
	waitText(t, w.log, "does not answer")
	server.Start()
	w.waitJoinedTo(server, client)

	// Nor does a command that starts on such a mount hang.
	beside := func(args ...string) clitest.Command {
		return clitest.Command{
			Args:  slices.Concat(args, []string{"--config-dir", client.ConfigDir()}),
			Under: []string{"nsenter", "--mount", "--target", strconv.Itoa(w.PID())},
		}
	}
	beside("check", "--timeout=300ms").Run(t).WantCode(64).WantOutput("not read in time")
	beside("preflight", "--timeout=300ms").Run(t).WantCode(0).WantOutput("not read in time", "not vetted:")

	server.Kill()
	w.waitUnready()
	w.Signal(syscall.SIGTERM)
	w.Wait().WantCode(0)
}
