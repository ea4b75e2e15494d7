package container

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

// network is a bridge with a DNS server, inside the tests' own network namespace.
type network struct {
	t      *testing.T
	bridge string
	dns    *dnstest.Server
	search string
	last   netip.Addr
}

func newNetwork(t *testing.T, number byte, search string) *network {
	t.Helper()
	gateway := netip.AddrFrom4([4]byte{10, 99, number, 1})
	n := &network{t: t, bridge: fmt.Sprint("bridge", number), search: search, last: gateway}
	ip(t, "link add %s up type bridge", n.bridge)
	t.Cleanup(func() { ip(t, "link del %s", n.bridge) })
	ip(t, "addr add %s/24 dev %s", gateway, n.bridge)
	var err error
	n.dns, err = dnstest.StartAt(netip.AddrPortFrom(gateway, 53))
	deploytest.Must(t, err)
	t.Cleanup(n.dns.Close)
	return n
}

func ip(t *testing.T, format string, values ...any) {
	t.Helper()
	deploytest.Run(t, "ip", strings.Fields(fmt.Sprintf(format, values...))...)
}

// host is a network namespace, which a pod's containers share.
type host struct {
	*network
	name, namespace string
	ip              netip.Addr
}

func (n *network) addHost(name string) host {
	n.t.Helper()
	n.last = n.last.Next()
	h := host{network: n, name: name, namespace: fmt.Sprintf("%s-%d", n.bridge, n.last.As4()[3]), ip: n.last}
	ip(n.t, "netns add %s", h.namespace)
	n.t.Cleanup(func() { ip(n.t, "netns del %s", h.namespace) })
	ip(n.t, "link add %[1]s up master %[2]s type veth peer name eth0 netns %[1]s", h.namespace, n.bridge)
	n.t.Cleanup(func() { ip(n.t, "link del %s", h.namespace) })
	ip(n.t, "-n %s addr add %s/24 dev eth0", h.namespace, h.ip)
	ip(n.t, "-n %s link set eth0 up", h.namespace)
	ip(n.t, "-n %s link set lo up", h.namespace)
	return h
}

// spec is what an engine is told on top of the image.
type spec struct {
	entrypoint, args, env []string
	user                  int
	readOnly              bool
}

// container is a process that is PID 1 of its own namespaces, in its own root.
type container struct {
	t       *testing.T
	image   image
	cmd     *exec.Cmd
	logPath string
	done    chan struct{}
}

// Every step is an exec, so the entrypoint ends up as PID 1.
const enter = `root=$1 name=$2 mode=$3 user=$4; shift 4
echo "$name" >/proc/sys/kernel/hostname
mount --bind -o "$mode" "$root" "$root"
mount --bind /dev/null "$root/dev/null"
mount -t proc proc "$root/proc"
exec chroot --userspec "$user:$user" "$root" "$@"`

func (h host) start(from image, s spec) *container {
	t := h.t
	t.Helper()
	root := from.unpack(t)
	root.Write("/etc/resolv.conf", fmt.Sprintf("nameserver %s\n%s\n", h.dns.Addr().Addr(), h.search), 0o644)
	if s.entrypoint == nil {
		if s.entrypoint = from.entrypoint; s.args == nil {
			s.args = from.cmd
		}
	}
	mode := "rw"
	if s.readOnly {
		mode = "ro"
	}

	c := &container{t: t, image: from, logPath: filepath.Join(t.TempDir(), "log"), done: make(chan struct{})}
	log, err := os.Create(c.logPath)
	deploytest.Must(t, err)
	defer log.Close()
	c.cmd = exec.CommandContext(t.Context(), deploytest.Tool(t, "nsenter"), slices.Concat(
		[]string{"--net=/run/netns/" + h.namespace, "sh", "-ec", enter, "sh", root.Dir, h.name, mode, strconv.Itoa(s.user)},
		s.entrypoint, s.args)...)
	c.cmd.Env, c.cmd.Stdout, c.cmd.Stderr = slices.Concat(from.env, s.env), log, log
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS, Setsid: true}
	deploytest.Must(t, c.cmd.Start())
	go func() {
		defer close(c.done)
		_ = c.cmd.Wait() // wantExit reads the code
	}()
	t.Cleanup(func() {
		<-c.done
		if t.Failed() {
			t.Logf("log of %s:\n%s", h.name, deploytest.ReadFile(t, c.logPath))
		}
	})
	// Until then, exec would enter this host's root.
	consultest.Eventually(t, func() error {
		select {
		case <-c.done:
			return nil
		default:
			_, err := os.Stat(fmt.Sprintf("/proc/%d/root/consul/config/test.hcl", c.cmd.Process.Pid))
			return err
		}
	})
	return c
}

// exec is docker exec.
func (c *container) exec(argv ...string) deploytest.Result {
	c.t.Helper()
	cmd := exec.Command(c.cmd.Path, append([]string{
		"--target", strconv.Itoa(c.cmd.Process.Pid), "--net", "--pid", "--mount", "--uts", "--root", "--wd=/",
	}, argv...)...)
	cmd.Env = c.cmd.Env
	return deploytest.Exec(c.t, cmd)
}

// await runs a command until it exits with code, and prints something that matches pattern.
func (c *container) await(code int, pattern string, argv ...string) {
	c.t.Helper()
	consultest.Eventually(c.t, func() error {
		if got := c.exec(argv...); got.Code != code || !regexp.MustCompile(pattern).MatchString(got.Output) {
			time.Sleep(250 * time.Millisecond) // each try starts several programs
			return fmt.Errorf("%q exited %d, want %d and %q:\n%s", argv, got.Code, code, pattern, got.Output)
		}
		return nil
	})
}

func (c *container) awaitHealth(code int, pattern string) {
	c.t.Helper()
	c.await(code, pattern, c.image.healthcheck...)
}

// awaitCluster asks Consul itself for a leader, and for exactly that many alive members.
func (c *container) awaitCluster(members int) {
	c.t.Helper()
	c.await(0, `:8300`, "wget", "-qO-", "http://127.0.0.1:8500/v1/status/leader")
	c.await(0, fmt.Sprintf(`^%d\n`, members), "sh", "-c", "consul members | grep -c alive")
}

func (c *container) wantExit(want int) {
	c.t.Helper()
	select {
	case <-c.done:
	case <-time.After(time.Minute):
		c.t.Fatal("the container is still running")
	}
	if c.cmd.ProcessState.ExitCode() != want {
		c.t.Fatalf("the container ended with %v, want code %d", c.cmd.ProcessState, want)
	}
}
