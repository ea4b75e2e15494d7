//go:build unix

package longrun

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

var briskPace = []string{"CONSUL_JOIN_INTERVAL=100ms", "CONSUL_JOIN_BACKOFF_MIN=50ms", "CONSUL_JOIN_BACKOFF_MAX=200ms"}

// watcher is a running watch or run, seen through its --listen address.
type watcher struct {
	*clitest.Process
	t      *testing.T
	listen string
}

func watch(t *testing.T, args ...string) *watcher {
	t.Helper()
	return startWatcher(t, "watch", nil, args...)
}

func startWatcher(t *testing.T, command string, env []string, args ...string) *watcher {
	t.Helper()
	w := &watcher{t: t, listen: nowhere(t)}
	w.Process = clitest.Command{
		Args: slices.Concat([]string{command, "--listen", w.listen}, args),
		Env:  slices.Concat(briskPace, env),
	}.Start(t)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("output of %s:\n%s", command, w.log())
		}
	})
	return w
}

func (w *watcher) log() string { return w.Stdout() + w.Stderr() }

// eventually gives up at once if the process ends, which a watcher never should.
func (w *watcher) eventually(check func() error) {
	w.t.Helper()
	consultest.Eventually(w.t, func() error {
		if w.Exited() {
			return nil
		}
		return check()
	})
	if w.Exited() {
		w.t.Fatalf("ended by itself, with code %d", w.Wait().Code)
	}
}

// get returns the body once the path answers with that status.
func (w *watcher) get(path string, status int) (body string) {
	w.t.Helper()
	w.eventually(func() error {
		var got int
		var err error
		if got, body, err = w.fetch(path); err == nil && got != status {
			err = fmt.Errorf("%s gives %d, want %d: %s", path, got, status, body)
		}
		return err
	})
	return body
}

func (w *watcher) fetch(path string) (status int, body string, err error) {
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodGet, "http://"+w.listen+path, http.NoBody)
	if err != nil {
		return 0, "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

func (w *watcher) waitReady() {
	w.t.Helper()
	w.get("/readyz", http.StatusOK)
}

func (w *watcher) waitUnready() (reason string) {
	w.t.Helper()
	return w.get("/readyz", http.StatusServiceUnavailable)
}

func (w *watcher) wantReady(want bool) {
	w.t.Helper()
	status, body, err := w.fetch("/readyz")
	must(w.t, err)
	if (status == http.StatusOK) != want {
		w.t.Fatalf("/readyz gives %d: %s", status, body)
	}
}

func (w *watcher) status() clitest.Report {
	w.t.Helper()
	var report clitest.Report
	must(w.t, json.Unmarshal([]byte(w.get("/status", http.StatusOK)), &report))
	return report
}

// metric sums the series whose names start with prefix.
func (w *watcher) metric(prefix string) float64 {
	w.t.Helper()
	sum, found := 0.0, false
	page := w.get("/metrics", http.StatusOK)
	for line := range strings.Lines(page) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			must(w.t, err)
			sum, found = sum+value, true
		}
	}
	if !found {
		w.t.Fatalf("no %s in:\n%s", prefix, page)
	}
	return sum
}

func (w *watcher) rounds() int {
	w.t.Helper()
	return int(w.metric("consul_join_rounds"))
}

// waitRounds returns after n rounds that both began and ended after the call.
func (w *watcher) waitRounds(n int) {
	w.t.Helper()
	w.waitRound(w.rounds() + n + 1)
}

func (w *watcher) waitRound(want int) {
	w.t.Helper()
	w.eventually(func() error {
		if got := w.rounds(); got < want {
			return fmt.Errorf("%d rounds, want %d", got, want)
		}
		return nil
	})
}

// waitJoinedTo waits until the watcher is ready and server has the agent as a member.
func (w *watcher) waitJoinedTo(server, agent *consultest.TestAgent) {
	w.t.Helper()
	w.eventually(func() error {
		if status := server.Members().Status(agent.Name()); status != consultest.Alive {
			return fmt.Errorf("%s sees %s as %s", server.Name(), agent.Name(), status)
		}
		return nil
	})
	w.waitReady()
}

func (w *watcher) terminate() clitest.Result {
	w.t.Helper()
	w.Signal(syscall.SIGTERM)
	return w.Wait()
}
