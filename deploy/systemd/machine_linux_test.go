package systemd

import (
	"bufio"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// patience is for any one step, on an emulated processor of a busy host.
const patience = 4 * time.Minute

// machine is a virtual machine with no network card, whose init is this host's systemd.
type machine struct {
	t       *testing.T
	scripts io.Writer
	replies *os.File
	lines   *bufio.Reader
}

// newDisk holds testdata/guest, systemd, Consul and the shipped files.
func newDisk(t *testing.T, binDir string) string {
	t.Helper()
	root := deploytest.NewRoot(t)
	deploytest.Must(t, fs.WalkDir(os.DirFS("testdata/guest"), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			root.Copy(path, filepath.Join("testdata/guest", path))
		}
		return err
	}))
	root.Mkdir("/dev", "/proc", "/sys", "/run", "/tmp", "/var/tmp", "/var/lib")
	root.InstallBusybox()
	for _, program := range []string{"/lib/systemd/systemd", "/lib/systemd/systemd-journald"} {
		root.Install(program, deploytest.Tool(t, program))
	}
	// Since version 255, systemd starts services through this.
	if executor, err := exec.LookPath("/usr/lib/systemd/systemd-executor"); err == nil {
		root.Install(executor, executor)
	}
	for _, program := range []string{"systemctl", "journalctl"} {
		root.Install("/usr/bin/"+program, deploytest.Tool(t, program))
	}
	root.Install("/usr/bin/consul", consultest.Need(t))

	root.Copy(binDir+"/consul-join", clitest.Binary(t))
	root.Copy("/lib/systemd/system/"+oneShot, oneShot)
	root.Copy("/lib/systemd/system/"+watcher, watcher)
	root.Copy("/etc/default/consul-join", "consul-join.env")
	root.Copy("/usr/share/consul-join/consul-type-exec.conf", "consul-type-exec.conf")

	disk := filepath.Join(t.TempDir(), "disk")
	deploytest.Run(t, "mke2fs", "-q", "-t", "ext4", "-d", root.Dir, disk, "512M")
	return disk
}

// kernel is Debian's cloud kernel, which mounts ext4 on NVMe without an initramfs.
func kernel(t *testing.T) string {
	t.Helper()
	depends := deploytest.Run(t, "apt-cache", "depends", "linux-image-cloud-amd64")
	pkg := regexp.MustCompile(`linux-image-\d\S+`).FindString(depends)
	if pkg == "" {
		deploytest.Need(t, errors.New("apt knows no linux-image-cloud-amd64; run apt-get update"))
	}
	return deploytest.DebianFile(t, pkg, "boot/vmlinuz-*")
}

func newMachine(t *testing.T, binDir string) *machine {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		deploytest.Need(t, errors.New("the guest runs this host's programs, and is amd64"))
	}
	console := filepath.Join(t.TempDir(), "console")
	qemu := exec.Command(deploytest.Tool(t, "qemu-system-x86_64"),
		"-nodefaults", "-nic", "none", "-display", "none", "-accel", "tcg", "-m", "1024",
		"-kernel", kernel(t),
		"-append", "root=/dev/nvme0n1 rw rootwait init=/lib/systemd/systemd console=ttyS0 quiet acpi=noirq mitigations=off no_timer_check",
		"-drive", "if=none,id=disk,format=raw,cache=unsafe,file="+newDisk(t, binDir), "-device", "nvme,drive=disk,serial=disk",
		"-serial", "file:"+console, "-chardev", "stdio,id=shell,signal=off", "-serial", "chardev:shell")
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}

	scripts, err := qemu.StdinPipe()
	deploytest.Must(t, err)
	replies, guestEnd, err := os.Pipe()
	deploytest.Must(t, err)
	defer guestEnd.Close()
	qemu.Stdout, qemu.Stderr = guestEnd, os.Stderr
	deploytest.Must(t, qemu.Start())

	m := &machine{t: t, scripts: scripts, replies: replies, lines: bufio.NewReader(replies)}
	t.Cleanup(func() {
		if t.Failed() {
			journal, _ := m.exchange("systemctl list-jobs; journalctl -o short-monotonic | grep -vE 'No (known Consul )?servers' | tail -n 100")
			t.Logf("console:\n%s\njournal:\n%s", deploytest.ReadFile(t, console), journal.Output)
		}
		_ = qemu.Process.Kill()
		_ = qemu.Wait()
		_ = replies.Close()
	})
	m.awaitBoot()
	return m
}

func (m *machine) readLine() (string, error) {
	if err := m.replies.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return "", err
	}
	line, err := m.lines.ReadString('\n')
	return strings.TrimSpace(line), err
}

func (m *machine) awaitBoot() {
	m.t.Helper()
	if line, err := m.readLine(); !strings.HasSuffix(line, "ready") {
		m.t.Fatalf("the machine did not boot: %q, %v", line, err)
	}
}

func (m *machine) send(script string) error {
	_, err := fmt.Fprintln(m.scripts, base64.StdEncoding.EncodeToString([]byte(script)))
	return err
}

// reboot resets the machine, as a power cut would.
func (m *machine) reboot() {
	m.t.Helper()
	deploytest.Must(m.t, m.send("sync; reboot -f"))
	m.awaitBoot()
}

// exchange speaks to testdata/guest/usr/bin/test-shell.
func (m *machine) exchange(script string) (result deploytest.Result, err error) {
	if err := m.send(script); err != nil {
		return result, err
	}
	line, err := m.readLine()
	if err != nil {
		return result, fmt.Errorf("%s: %w", script, err)
	}
	code, encoded, _ := strings.Cut(line, " ")
	if result.Code, err = strconv.Atoi(code); err != nil {
		return result, err
	}
	output, err := base64.StdEncoding.DecodeString(encoded)
	result.Output = strings.TrimSpace(string(output))
	return result, err
}

func (m *machine) try(script string) deploytest.Result {
	m.t.Helper()
	result, err := m.exchange(script)
	deploytest.Must(m.t, err)
	return result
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

// await runs a condition until it holds. The loop is the guest's, since each
// exchange starts several programs, which is slow there.
func (m *machine) await(condition string) {
	m.t.Helper()
	const tries = 100
	m.run(fmt.Sprintf("n=0; until { %s; } >/run/attempt 2>&1; do [ $((n+=1)) -lt %d ] || { cat /run/attempt; exit 1; }; sleep 1; done", condition, tries))
}

func (m *machine) write(path, text string) {
	m.t.Helper()
	m.run(fmt.Sprintf("mkdir -p %s; cat >%s <<'EOF'\n%s\nEOF", filepath.Dir(path), path, text))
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
