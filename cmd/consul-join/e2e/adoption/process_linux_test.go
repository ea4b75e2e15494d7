package adoption

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), clitest.Binary(t), args...)
	cmd.Env = []string{clitest.NoFinding,
		"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0",
		"CONSUL_JOIN_BACKOFF_MAX=200ms", "CONSUL_JOIN_INTERVAL=100ms"}
	return cmd
}

func wantExit(t *testing.T, cmd *exec.Cmd, code int) {
	t.Helper()
	defer time.AfterFunc(clitest.Soon, func() { _ = cmd.Process.Kill() }).Stop()
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != code {
		t.Errorf("%s ended with %v, want code %d", cmd.Args[1], cmd.ProcessState, code)
	}
}

// deafPipe is one whose reader has gone, or else is full and never read.
func deafPipe(t *testing.T, gone bool) *os.File {
	t.Helper()
	reader, writer, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	if gone {
		must(t, reader.Close())
		return writer
	}
	must(t, writer.SetWriteDeadline(time.Now().Add(time.Second)))
	if _, err := writer.Write(make([]byte, 4<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the pipe is not full: %v", err)
	}
	return writer
}

func TestJoiningNeverDependsOnTheLog(t *testing.T) {
	parallel(t)
	for _, gone := range []bool{true, false} {
		server := consultest.NewUnstarted(t, config{BootstrapExpect: 1})
		start := func(name string, more ...string) (*agent, *exec.Cmd) {
			node, lookups := consultest.New(t, config{}), filepath.Join(t.TempDir(), "lookups")
			write(t, lookups+".sh", fmt.Sprintf("echo >>%s; echo %s", lookups, server.LANAddr()))
			cmd := command(t, slices.Concat([]string{name, "--verbose", "--http-addr", node.URL(), "exec=sh " + lookups + ".sh"}, more)...)
			cmd.Stderr = deafPipe(t, gone)
			must(t, cmd.Start())
			// Each round has a line to write.
			consultest.WaitCount(t, name+"'s rounds", func() int { text, _ := os.ReadFile(lookups); return len(text) }, 3)
			return node, cmd
		}
		ensured, ensure := start("ensure")
		watched, watch := start("watch")
		ran, run := start("run", "--", "sleep", "100")
		server.Start()
		consultest.WantOnePool(t, server, ensured, watched, ran)

		wantExit(t, ensure, 0)
		must(t, errors.Join(watch.Process.Signal(syscall.SIGTERM), run.Process.Signal(syscall.SIGTERM)))
		wantExit(t, watch, 0)
		wantExit(t, run, 143)
	}
}

func TestALostResultShowsInTheExitCode(t *testing.T) {
	parallel(t)
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	must(t, err)
	defer func() { _ = full.Close() }()
	dead := consultest.NewAddr(t).String()
	for _, c := range []struct {
		name   string
		stdout *os.File
		code   int
	}{{"resolve", deafPipe(t, true), 141}, {"check", deafPipe(t, true), 141}, {"resolve", full, 1}, {"check", full, 69}} {
		cmd := command(t, c.name, "--http-addr", dead, dead)
		cmd.Stdout = c.stdout
		must(t, cmd.Start())
		wantExit(t, cmd, c.code)
	}
}

func startAsPID1(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	err := cmd.Start()
	if errors.Is(err, os.ErrPermission) && os.Getenv("CI") != "true" {
		t.Skip("making a namespace needs root")
	}
	must(t, err)
}

func TestWatchAsPID1ReapsWhatAScriptLeaves(t *testing.T) {
	parallel(t)
	node, orphans := consultest.New(t, config{}), filepath.Join(t.TempDir(), "orphans")
	write(t, orphans+".sh", fmt.Sprintf("sleep 100 >/dev/null 2>&1 & echo >>%s; echo %s", orphans, consultest.NewAddr(t)))
	cmd := command(t, "watch", "--http-addr", node.URL(), "exec=sh "+orphans+".sh")
	startAsPID1(t, cmd)
	const made = 8
	consultest.WaitCount(t, "orphans", func() int { text, _ := os.ReadFile(orphans); return len(text) }, made)
	consultest.Eventually(t, func() error {
		children := 0
		processes, _ := filepath.Glob("/proc/[0-9]*/status")
		for _, name := range processes {
			if status, _ := os.ReadFile(name); bytes.Contains(status, fmt.Appendf(nil, "\nPPid:\t%d\n", cmd.Process.Pid)) {
				children++
			}
		}
		if children > 0 {
			return fmt.Errorf("it has %d children", children)
		}
		return nil
	})
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	wantExit(t, cmd, 0)
}

func TestSIGTERMWhilePID1Starts(t *testing.T) {
	parallel(t)
	// Reading the token holds up the start, for as long as the pipe's writer lives.
	token, dead := filepath.Join(t.TempDir(), "token"), consultest.NewAddr(t).String()
	must(t, syscall.Mkfifo(token, 0o600))
	writer, err := os.OpenFile(token, os.O_RDWR, 0)
	must(t, err)
	defer func() { _ = writer.Close() }()
	cmd := command(t, "run", "--http-addr", dead, "--token-file", token, dead, "--", "sleep", "100")
	startAsPID1(t, cmd)
	consultest.Eventually(t, func() error {
		open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", cmd.Process.Pid))
		if !slices.ContainsFunc(open, func(fd string) bool { name, _ := os.Readlink(fd); return name == token }) {
			return errors.New("it has yet to open the token")
		}
		return nil
	})
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	wantExit(t, cmd, 143)
}

func TestAReloadOfConsulForgetsNoRefusal(t *testing.T) {
	parallel(t)
	own, other := newServer(t, config{}), newServer(t, config{})
	node := consultest.TestCluster{own}.NewClient(config{})
	node.WaitLeader()
	run := startUnder(t, []string{"sh", "-c", `trap "echo reloaded" HUP; echo trapping; while :; do sleep 0.1; done`},
		"--verbose", "--backoff-max", "100ms", "--interval", "100ms", "--http-addr", node.URL(), other.LANAddr().String())
	run.WaitOutput("trapping")
	run.WaitOutput("would_merge")
	own.Kill()
	node.WaitStatus(own.Name(), consultest.Failed)

	run.Signal(syscall.SIGHUP)
	run.WaitOutput("reloaded")
	rounds := func() int { return strings.Count(run.Stderr(), "pool=lan") }
	consultest.WaitCount(t, "rounds", rounds, rounds()+4)
	consultest.WantJoins(t, node, 0)
	if !strings.Contains(run.Stderr(), "a restart makes") {
		t.Errorf("the hint promises what run does not do:\n%s", run.Stderr())
	}
}

func get(t *testing.T, url string) (body []byte) {
	t.Helper()
	consultest.Eventually(t, func() error {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		body, err = io.ReadAll(response.Body)
		return err
	})
	return body
}

func TestIdleClientsCannotUseUpTheDescriptors(t *testing.T) {
	parallel(t)
	const clients, descriptors = 300, 128
	listen, dead := consultest.NewAddr(t).String(), consultest.NewAddr(t).String()
	clitest.Command{
		Args:  []string{"watch", "--listen", listen, "--http-addr", dead, dead},
		Under: []string{"sh", "-c", fmt.Sprintf(`ulimit -n %d; exec "$@"`, descriptors), "sh"},
	}.Start(t).WaitOutput("listening")

	// Each is answered, and then stays idle for longer than this test lasts.
	deadline := time.Now().Add(clitest.Soon)
	for i := range clients {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", listen)
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		must(t, conn.SetDeadline(deadline))
		_, _ = io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n")
		if status, err := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, "200") {
			t.Fatalf("client %d got %q, %v", i, status, err)
		}
	}
}

func TestANameCannotDriveATerminal(t *testing.T) {
	parallel(t)
	const raw = "\u009b\u202e\x7f"
	node := consultest.New(t, config{Name: "a" + raw, BootstrapExpect: 1})
	node.WaitLeader()
	args := []string{"--http-addr", node.URL(), node.LANAddr().String()}
	listen := consultest.NewAddr(t).String()
	inJSON := clitest.Start(t, append([]string{"watch", "--json", "--listen", listen}, args...)...)
	inText := clitest.Start(t, append([]string{"watch"}, args...)...)
	inJSON.WaitOutput(`"joined"`)
	inText.WaitOutput("joined")

	report, status := clitest.Run(t, append([]string{"check", "--json"}, args...)...).Stdout, get(t, "http://"+listen+"/status")
	for _, text := range []string{report, string(status), inJSON.Stderr(), inText.Stderr()} {
		if strings.ContainsAny(text, raw) || !strings.Contains(text, `a\u009b\u202e`) {
			t.Errorf("want the name, escaped: %q", text)
		}
	}
	var decoded clitest.Report
	if must(t, json.NewDecoder(bytes.NewReader(status)).Decode(&decoded)); decoded.Agent["name"] != node.Name() {
		t.Errorf("the name reads back as %q", decoded.Agent["name"])
	}
}
