package systemd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// patience is for any one step, on a busy host.
const patience = 3 * time.Minute

// network says whose loopback a machine has.
type network uintptr

const (
	testsNetwork network = 0 // where consultest's agents are
	ownNetwork   network = syscall.CLONE_NEWNET
)

// machine is this host's systemd as the first process of its own namespaces.
// It has Consul as HashiCorp's package leaves it, and no consul-join.
type machine struct {
	t       *testing.T
	network network
	disk    string
	cgroup  string
	init    *exec.Cmd
}

func newMachine(t *testing.T, network network) *machine {
	t.Helper()
	deploytest.NeedIsolation(t)
	for _, tool := range []string{"/lib/systemd/systemd", "nsenter", "setpriv", "useradd", "busybox", "kill"} {
		deploytest.Tool(t, tool)
	}
	m := &machine{t: t, network: network, disk: newDisk(t), cgroup: newCgroup(t)}
	t.Cleanup(func() {
		if m.init == nil {
			return
		}
		if t.Failed() {
			t.Log(m.try("systemctl list-jobs; journalctl -o short-monotonic | grep -vE 'No (known Consul )?servers' | tail -n 100").Output)
		}
		m.powerOff()
	})
	m.boot()
	m.run("id consul || useradd --system --user-group consul; chown consul:consul /etc/consul.d /opt/consul")
	return m
}

// newDisk holds testdata/guest and Consul, and hides what would start this host's services.
func newDisk(t *testing.T) string {
	t.Helper()
	disk := deploytest.NewRoot(t)
	deploytest.Need(t, syscall.Mount("tmpfs", disk.Dir, "tmpfs", 0, ""))
	t.Cleanup(func() { deploytest.Must(t, syscall.Unmount(disk.Dir, syscall.MNT_DETACH)) })
	disk.Mkdir("work", "root", "files/mnt", "files/usr/local/bin", "files/var/lib/dpkg/info", "files/var/lib/dpkg/updates")
	disk.Write("files/var/lib/dpkg/status", "", 0o644)
	for _, dir := range []string{
		"etc/systemd", "usr/lib/systemd/system", "usr/lib/systemd/system-generators", "usr/local", "var/log",
		"etc/apt", "var/lib/apt", "var/lib/dpkg", "etc/puppet", "etc/consul.d", "opt/consul", "etc/consul-join",
	} {
		disk.Mkdir("files/" + dir)
		deploytest.Need(t, syscall.Setxattr(filepath.Join(disk.Dir, "files", dir), "trusted.overlay.opaque", []byte("y"), 0))
	}
	deploytest.Must(t, fs.WalkDir(os.DirFS("testdata/guest"), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			disk.Copy("files/"+path, "testdata/guest/"+path)
		}
		return err
	}))
	disk.Copy("files/usr/bin/consul", consultest.Need(t))
	disk.BlockCloudFacts("files")
	return disk.Dir
}

// newCgroup is below the tests' own, so that any limit on them still holds.
func newCgroup(t *testing.T) string {
	t.Helper()
	mount := regexp.MustCompile(`(?m)^\S+ (\S+) cgroup2 `).FindStringSubmatch(deploytest.ReadFile(t, "/proc/self/mounts"))
	own := regexp.MustCompile(`(?m)^0::(.*)`).FindStringSubmatch(deploytest.ReadFile(t, "/proc/self/cgroup"))
	if mount == nil || own == nil {
		deploytest.Need(t, errors.New("systemd needs cgroup2, which is not mounted"))
	}
	dir, err := os.MkdirTemp(filepath.Join(mount[1], own[1]), "consul-join-test-")
	deploytest.Need(t, err)
	t.Cleanup(func() { deploytest.Run(t, "find", dir, "-depth", "-type", "d", "-delete") })
	return dir
}

func (m *machine) boot() {
	m.t.Helper()
	dir, err := os.MkdirTemp(m.cgroup, "boot")
	deploytest.Must(m.t, err)
	cgroup, err := os.Open(dir)
	deploytest.Must(m.t, err)
	defer cgroup.Close()

	cmd := exec.Command("testdata/boot", m.disk)
	cmd.Env, cmd.Stderr = []string{guestPath}, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC | uintptr(m.network),
		Unshareflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWCGROUP,
		UseCgroupFD:  true, CgroupFD: int(cgroup.Fd()),
		Setsid: true,
	}
	deploytest.Need(m.t, cmd.Start())
	m.init = cmd
	// Until then the root is still this host's, where no script may run.
	consultest.Eventually(m.t, func() error {
		if name := deploytest.ReadFile(m.t, fmt.Sprintf("/proc/%d/comm", m.init.Process.Pid)); name != "systemd\n" {
			return fmt.Errorf("the first process is %q", name)
		}
		return nil
	})
	m.await("systemctl is-active sysinit.target")
}

func (m *machine) powerOff() {
	_ = m.init.Process.Kill()
	_ = m.init.Wait() // the kernel ends the rest of its namespace first
}

// reboot resets the machine, as a power cut would.
func (m *machine) reboot() {
	m.t.Helper()
	m.powerOff()
	m.boot()
}

const guestPath = "PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:/opt/puppetlabs/bin"

// feed runs a script as root, with the given standard input.
func (m *machine) feed(input, script string) deploytest.Result {
	m.t.Helper()
	// Were nsenter killed instead, nobody would reap its child, and the machine could never end.
	cmd := exec.Command("nsenter", "--all", "--target", strconv.Itoa(m.init.Process.Pid),
		"timeout", "--verbose", "--signal=KILL", fmt.Sprint(patience.Seconds()), "sh", "-ec", script)
	cmd.Env, cmd.Stdin, cmd.WaitDelay = []string{guestPath, "LC_ALL=C.UTF-8", "HOME=/tmp"}, strings.NewReader(input), patience
	result := deploytest.Exec(m.t, cmd)
	result.Output = strings.TrimSpace(result.Output)
	return result
}

func (m *machine) try(script string) deploytest.Result {
	m.t.Helper()
	return m.feed("", script)
}

// run runs a script as root, which must succeed, and returns its output.
func (m *machine) run(script string) string {
	m.t.Helper()
	result := m.try(script)
	if result.Code != 0 {
		m.t.Fatalf("%s\nexit code %d: %s", script, result.Code, result.Output)
	}
	return result.Output
}

// await runs a condition until it holds.
func (m *machine) await(condition string) {
	m.t.Helper()
	for deadline := time.Now().Add(patience / 2); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if m.try(condition).Code == 0 {
			return
		}
	}
	m.run(condition)
}

func (m *machine) write(path, text string) {
	m.t.Helper()
	m.feed(text, "install -Dm644 /dev/stdin "+path).Want(m.t, 0)
}

// copyIn copies a file or a directory of this host's.
func (m *machine) copyIn(dir, from string) {
	m.t.Helper()
	archive := deploytest.Run(m.t, "tar", "-cC", filepath.Dir(from), filepath.Base(from))
	m.feed(archive, "mkdir -p "+dir+"; tar -x --no-same-owner -C "+dir).Want(m.t, 0)
}

func (m *machine) show(unit, property string) string {
	m.t.Helper()
	return m.run("systemctl show --value -p " + property + " " + unit)
}

func (m *machine) want(unit, property, want string) {
	m.t.Helper()
	if got := m.show(unit, property); got != want {
		m.t.Fatalf("%s has %s=%s, want %s", unit, property, got, want)
	}
}

// journal is a command that prints what the unit's latest start has logged.
func (m *machine) journal(unit string) string {
	m.t.Helper()
	return "journalctl -o cat _SYSTEMD_INVOCATION_ID=" + m.show(unit, "InvocationID")
}

// step runs a subtest. Each builds on the last, so a failure ends the test.
func (m *machine) step(name string, body func()) {
	parent := m.t
	passed := parent.Run(name, func(t *testing.T) {
		m.t = t
		defer func() { m.t = parent }()
		body()
	})
	if !passed {
		parent.FailNow()
	}
}
