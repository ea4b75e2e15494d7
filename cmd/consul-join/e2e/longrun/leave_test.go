//go:build unix

package longrun

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// An agent that writes to a closed connection gets SIGPIPE. While it leaves, it takes that for a second signal.
func TestAStopInMidRequestLetsTheAgentLeave(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"run", "watch"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			config := consultest.Config{DefaultGossip: true}
			server, agent := newServer(t, config), consultest.NewUnstarted(t, config)
			systemd, pidFile := newNotifySocket(t), tempFile(t, "")
			args := []string{"--config-dir", agent.ConfigDir(), server.Target()}
			program := slices.Concat([]string{"--", "sh", "-c", `echo $$ >"$0"; exec "$@"`, pidFile}, agent.Command())
			var w *watcher
			var parent *clitest.Process // whose exit code is the agent's
			if command == "run" {
				w = startWatcher(t, command, systemd.env(), slices.Concat(args, program)...)
				parent = w.Process
			} else {
				parent = clitest.Command{Args: slices.Concat([]string{"preflight"}, args, program)}.Start(t)
				w = startWatcher(t, command, systemd.env(), args...)
			}
			w.waitReady()
			server.WaitStatus(agent.Name(), consultest.Alive)
			pid := readPID(t, pidFile)

			if command == "watch" {
				parent.Signal(syscall.SIGTERM)
				// Consul 1.7 can swallow its first SIGTERM, and no run is there to repeat it.
				again := time.AfterFunc(20*time.Second, func() { _ = syscall.Kill(pid, syscall.SIGTERM) })
				parent.WaitOutput("Gracefully shutting down")
				again.Stop()
			}
			// Suspended, the agent leaves the watcher's next request open.
			must(t, syscall.Kill(pid, syscall.SIGSTOP))
			time.Sleep(time.Second)
			w.Signal(syscall.SIGTERM)
			systemd.waitFor(w, "STOPPING=1", 1)
			time.Sleep(100 * time.Millisecond) // for a watcher that would exit at once
			must(t, syscall.Kill(pid, syscall.SIGCONT))

			parent.Wait().WantCode(0)
			w.Wait().WantCode(0)
			server.WaitStatus(agent.Name(), consultest.Left)
		})
	}
}

func readPID(t *testing.T, name string) int {
	t.Helper()
	text, err := os.ReadFile(name)
	must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(t, err)
	return pid
}
