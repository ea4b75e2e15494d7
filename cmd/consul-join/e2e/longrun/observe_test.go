//go:build unix

package longrun

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

// notifySocket collects what a service tells systemd.
type notifySocket struct {
	path  string
	mu    sync.Mutex
	lines []string
}

func newNotifySocket(t *testing.T) *notifySocket {
	t.Helper()
	dir, err := os.MkdirTemp("", "notify") // the test's own directory is too long for a socket
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	s := &notifySocket{path: filepath.Join(dir, "socket")}
	conn, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: s.path})
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		buffer := make([]byte, 4096)
		for {
			n, err := conn.Read(buffer)
			if err != nil {
				return
			}
			s.mu.Lock()
			s.lines = append(s.lines, strings.Split(string(buffer[:n]), "\n")...)
			s.mu.Unlock()
		}
	}()
	return s
}

func (s *notifySocket) env() []string {
	return []string{"NOTIFY_SOCKET=" + s.path, "WATCHDOG_USEC=1000000"}
}

// heard returns how many lines had that prefix, and the last of them.
func (s *notifySocket) heard(prefix string) (count int, last string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, line := range s.lines {
		if strings.HasPrefix(line, prefix) {
			count, last = count+1, line
		}
	}
	return count, last
}

func (s *notifySocket) waitFor(w *watcher, prefix string, want int) {
	w.t.Helper()
	w.eventually(func() error {
		if got, _ := s.heard(prefix); got < want {
			return fmt.Errorf("heard %s %d times, want %d", prefix, got, want)
		}
		return nil
	})
}

func TestSystemd(t *testing.T) {
	t.Parallel()
	server, client := consultest.NewUnstarted(t, consultest.Config{BootstrapExpect: 1}), newClient(t)
	systemd := newNotifySocket(t)
	w := startWatcher(t, "watch", systemd.env(), "--http-addr", client.URL(), server.Target())
	morePings := func() {
		t.Helper()
		pings, _ := systemd.heard("WATCHDOG=1")
		systemd.waitFor(w, "WATCHDOG=1", pings+4)
	}
	statusShowsTheReport := func() {
		t.Helper()
		w.eventually(func() error {
			report := w.status()
			_, status := systemd.heard("STATUS=")
			if report.Message == "" || !strings.Contains(status, report.Message) {
				return fmt.Errorf("%q does not give the reason %q", status, report.Message)
			}
			return nil
		})
	}

	w.waitRounds(2)
	statusShowsTheReport()
	morePings()
	if n, _ := systemd.heard("READY=1"); n != 0 {
		t.Fatal("READY came before the join")
	}

	server.Start()
	systemd.waitFor(w, "READY=1", 1)
	if client.Members().Status(server.Name()) != consultest.Alive {
		t.Error("READY came before the join")
	}
	statusShowsTheReport()

	client.Freeze()
	morePings()
	client.Kill()
	w.waitUnready()
	statusShowsTheReport()
	morePings()
	w.terminate().WantCode(0)
}

func TestEndpoints(t *testing.T) {
	t.Parallel()
	server, client := consultest.NewUnstarted(t, consultest.Config{BootstrapExpect: 1}), newClient(t)
	started := time.Now()
	w := watch(t, "--http-addr", client.URL(), server.Target())
	w.waitRounds(1)
	w.get("/healthz", http.StatusOK)
	w.get("/elsewhere", http.StatusNotFound)
	if reason, report := w.waitUnready(), w.status(); report.Joined || report.Message == "" || !strings.Contains(reason, report.Message) {
		t.Errorf("/readyz says %q, and /status %+v", reason, report)
	}
	if w.metric("consul_join_joined") != 0 || w.metric("consul_join_last_success") != 0 {
		t.Error("the metrics show a success before the join")
	}

	server.Start()
	w.waitJoinedTo(server, client)
	w.waitRounds(1)
	w.get("/healthz", http.StatusOK)
	if report := w.status(); !report.Joined || report.Address(server.LANAddr()).State == "" {
		t.Errorf("/status gives %+v", report)
	}
	if joined, joins := w.metric("consul_join_joined"), w.metric("consul_join_joins"); joined != 1 || joins != float64(client.Joins()) {
		t.Errorf("joined is %v after %v joins; the agent logged %d", joined, joins, client.Joins())
	}
	if at := int64(w.metric("consul_join_last_success")); at < started.Unix() || at > time.Now().Unix() {
		t.Errorf("the last success was at %v", time.Unix(at, 0))
	}
	if page := w.get("/metrics", http.StatusOK); strings.Contains(page, server.IP().String()) || strings.Contains(page, server.Name()) {
		t.Errorf("a label holds an address or a name, so labels are not bounded:\n%s", page)
	}
}

func TestListenAddressInUse(t *testing.T) {
	t.Parallel()
	taken := netfault.Stall(t, consultest.NewAddr(t)).Addr().String()
	clitest.Run(t, "watch", "--http-addr", nowhere(t), "--listen", taken, nowhere(t)).WantCode(64).WantOutput(taken)
}

func TestJSONLogLines(t *testing.T) {
	t.Parallel()
	server, client := consultest.NewUnstarted(t, consultest.Config{BootstrapExpect: 1}), newClient(t)
	w := watch(t, "--json", "--http-addr", client.URL(), server.Target())
	w.waitRounds(1)
	server.Start()
	w.waitJoinedTo(server, client)
	w.terminate().WantCode(0)

	messages := map[string]bool{}
	for line := range strings.Lines(w.log()) {
		var entry struct {
			Time       time.Time
			Level, Msg string
		}
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Time.IsZero() || entry.Level == "" || entry.Msg == "" {
			t.Errorf("not a JSON log line (%v): %s", err, line)
		}
		messages[entry.Msg] = true
	}
	if len(messages) < 2 {
		t.Error("the change from not joined to joined was not logged")
	}
}
