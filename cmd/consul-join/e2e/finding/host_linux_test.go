package finding

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

func TestMain(m *testing.M) { consultest.MainInOwnNetwork(m) }

type config = consultest.Config

// user is a uid on a host, and its gid.
type user string

const (
	root     user = "0"
	consul   user = "900" // that Consul is installed to run as
	stranger user = "901"
)

// host has its own PID and mount namespace, in the tests' network. So it does not see the
// agents that consultest starts, and a test that uses 127.0.0.1:8500 can't be parallel.
type host struct {
	t   *testing.T
	pid string
}

const boot = `mount -t proc proc /proc
for dir in /etc /run /sys/fs/cgroup /consul; do [ ! -d $dir ] || mount -t tmpfs -o mode=755 tmpfs $dir; done
printf '%s:x:%s:%s::/:/bin/sh\n' root 0 0 consul 900 900 stranger 901 901 >/etc/passwd
echo 127.0.0.1 localhost >/etc/hosts
touch /run/consul /run/consul-join; mount --bind "$1" /run/consul; mount --bind "$2" /run/consul-join
echo up; exec sleep 3600`

func newHost(t *testing.T) *host {
	t.Helper()
	netns.Need(t)
	first := exec.Command("sh", "-ec", boot, "sh", consultest.Need(t), clitest.Binary(t))
	first.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS}
	first.Stderr = os.Stderr
	out, err := first.StdoutPipe()
	must(t, errors.Join(err, first.Start()))
	t.Cleanup(func() { _, _ = first.Process.Kill(), first.Wait() })
	_, err = bufio.NewReader(out).ReadString('\n')
	must(t, err)
	return &host{t, strconv.Itoa(first.Process.Pid)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (h *host) as(who user) []string {
	return []string{
		"nsenter", "--pid", "--mount", "--target", h.pid,
		"setpriv", "--clear-groups", "--reuid", string(who), "--regid", string(who),
	}
}

// sh runs a script, which must succeed.
func (h *host) sh(who user, script string, args ...string) string {
	h.t.Helper()
	argv := slices.Concat(h.as(who), []string{"sh", "-ec", script, "sh"}, args)
	out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	if err != nil {
		h.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (h *host) write(name, text string) {
	h.t.Helper()
	h.sh(root, `mkdir -p "${1%/*}"; printf %s "$2" >"$1"`, name, text)
}

// command is consul-join as users have it, from a path that every user can reach.
func (h *host) command(who user, args ...string) clitest.Command {
	return clitest.Command{Args: args, Find: true, Under: append(h.as(who), "sh", "-c", `exec /run/consul-join "$@"`)}
}

func (h *host) run(who user, args ...string) clitest.Result {
	h.t.Helper()
	return h.command(who, args...).Run(h.t)
}

// agent is one that a host starts itself, in the directory above its files.
type agent struct {
	*consultest.TestAgent
	host *host
	user user
	pid  string
}

func (h *host) newAgent(who user, c config) *agent {
	h.t.Helper()
	a := &agent{TestAgent: consultest.NewUnstarted(h.t, c), host: h, user: who}
	h.sh(root, `chown -R "$1:$1" "$2"`, string(who), a.home())
	return a
}

func (a *agent) home() string { return filepath.Dir(a.ConfigDir()) }

func (a *agent) log() string { return a.host.sh(root, `cat "$1/log"`, a.home()) }

func (a *agent) start(flags ...string) *agent {
	a.host.t.Helper()
	return a.launch([]string{"/run/consul", "agent", "-config-dir", "config"}, flags...)
}

func (a *agent) launch(program []string, args ...string) *agent {
	a.host.t.Helper()
	script := `cd "$1"; shift; : >log; "$@" >log 2>&1 & echo $!`
	words := slices.Concat([]string{a.home()}, program, args)
	a.pid = a.host.sh(a.user, script, words...)
	consultest.Eventually(a.host.t, func() error {
		log := a.log()
		// On a busy machine, a Consul 1.7 client with ACLs can lose a race with its own start-up, and panic.
		if strings.Contains(log, "(*Client).monitorACLMode") {
			a.pid = a.host.sh(a.user, script, words...)
		}
		if !strings.Contains(log, "Consul agent running!") {
			return errors.New(log)
		}
		return nil
	})
	return a
}

func (a *agent) kill() {
	a.host.t.Helper()
	a.host.sh(root, `kill -9 $1; while [ "$(ls /proc/$1/task | wc -l)" -gt 1 ]; do sleep 0.05; done`, a.pid)
}

func newServer(t *testing.T, c config) *consultest.TestAgent {
	t.Helper()
	c.BootstrapExpect = 1
	server := consultest.New(t, c)
	server.WaitLeader()
	return server
}
