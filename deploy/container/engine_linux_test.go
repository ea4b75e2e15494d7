package container

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
)

// Netavark is the backend whose networks have DNS. The limits are ones that any host allows.
const engineSettings = `[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
log_driver = "k8s-file"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
[network]
network_backend = "netavark"
network_config_dir = "/run/networks"
`

// startEngine gives Podman an empty store and no way out of the tests' namespaces.
func startEngine(t *testing.T) {
	t.Helper()
	deploytest.NeedIsolation(t)
	for _, tool := range []string{"podman", "runc", "catatonit", "iptables", "/usr/lib/podman/aardvark-dns"} {
		deploytest.Tool(t, tool)
	}
	for _, dir := range []string{"/run", "/dev/shm", "/var/lib/containers"} {
		deploytest.Must(t, os.MkdirAll(dir, 0o700))
		deploytest.Must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, ""))
	}
	files := deploytest.NewRoot(t)
	files.Write("containers.conf", engineSettings, 0o644)
	t.Setenv("CONTAINERS_CONF", filepath.Join(files.Dir, "containers.conf"))
	t.Setenv("STORAGE_DRIVER", "overlay")
	// Nothing listens here. In place of a loopback address, Podman would give containers a public server.
	deploytest.Run(t, "ip", "address", "add", "10.99.0.1/32", "dev", "lo")
	files.Write("resolv.conf", "nameserver 10.99.0.1\n", 0o644)
	resolvConf := "/etc/resolv.conf"
	link, _ := os.Readlink(resolvConf) // systemd-resolved's leads into the /run that is now hidden
	if _, inRun, found := strings.Cut(link, "/run/"); found {
		resolvConf = "/run/" + inRun
		deploytest.Must(t, os.MkdirAll(filepath.Dir(resolvConf), 0o755))
		deploytest.Must(t, os.WriteFile(resolvConf, nil, 0o644))
	}
	deploytest.Must(t, syscall.Mount(filepath.Join(files.Dir, "resolv.conf"), resolvConf, "", syscall.MS_BIND, ""))

	// The namespaces' end would stop the containers, but leave their control groups.
	t.Cleanup(func() {
		podman(t, "stop", "--all", "--time=0")
		podman(t, "pod", "rm", "--all")
		podman(t, "rm", "--all")
	})
}

func podman(t *testing.T, args ...string) string {
	t.Helper()
	return strings.TrimSpace(deploytest.Run(t, "podman", args...))
}

// shell runs lines from the docs, which must succeed.
func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	got := deploytest.Exec(t, cmd)
	got.Want(t, 0)
	return got.Output
}

// container is one of the engine's, by name.
type container struct {
	t    *testing.T
	name string
}

// named gives a container whose log is shown if the test fails.
func named(t *testing.T, name string) container {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("log of %s:\n%s", name, deploytest.Exec(t, exec.Command("podman", "logs", "--tail=60", name)).Output)
		}
	})
	return container{t, name}
}

// run starts a container on a network. args are "podman run"'s.
func run(t *testing.T, network, name string, args ...string) container {
	t.Helper()
	c := named(t, network+"-"+name)
	podman(t, append([]string{"run", "--detach", "--network", network, "--name", c.name, "--hostname", name}, args...)...)
	return c
}

func (c container) inspect(format string) string {
	c.t.Helper()
	return podman(c.t, "container", "inspect", "--format", format, c.name)
}

func (c container) ip() netip.Addr {
	c.t.Helper()
	return netip.MustParseAddr(c.inspect("{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}"))
}

func (c container) exec(argv ...string) deploytest.Result {
	c.t.Helper()
	return deploytest.Exec(c.t, exec.Command("podman", append([]string{"exec", c.name}, argv...)...))
}

// await runs a command until it exits with code, and prints something that matches pattern.
func (c container) await(code int, pattern string, argv ...string) {
	c.t.Helper()
	eventually(c.t, func() error {
		if got := c.exec(argv...); got.Code != code || !regexp.MustCompile(pattern).MatchString(got.Output) {
			return fmt.Errorf("%q in %s exited %d, want %d and %q:\n%s", argv, c.name, got.Code, code, pattern, got.Output)
		}
		return nil
	})
}

// health has the engine run the image's check now, as a timer of systemd's
// does on a host. It gives the engine's status, and the check's code and words.
func (c container) health() string {
	c.t.Helper()
	deploytest.Exec(c.t, exec.Command("podman", "healthcheck", "run", c.name))
	log := c.inspect("{{.State.Health.Status}}{{range .State.Health.Log}}\x1e{{.ExitCode}} {{.Output}}{{end}}")
	entries := strings.Split(log, "\x1e")
	return entries[0] + " " + entries[len(entries)-1]
}

func (c container) awaitHealth(pattern string) {
	c.t.Helper()
	eventually(c.t, func() error {
		if got := c.health(); !regexp.MustCompile(pattern).MatchString(got) {
			return fmt.Errorf("the health of %s is %q, want %q", c.name, got, pattern)
		}
		return nil
	})
}

const healthy = "^healthy 0 .*joined"

// awaitCluster asks Consul itself for a leader, and for exactly that many alive members.
func (c container) awaitCluster(members int) {
	c.t.Helper()
	c.await(0, fmt.Sprintf(`:8300"%d\n`, members), "sh", "-c",
		"wget -qO- http://127.0.0.1:8500/v1/status/leader && consul members | grep -c alive")
}

// awaitNoFinding gives doctor no setting, and lets it skip no check.
func (c container) awaitNoFinding() {
	c.t.Helper()
	c.await(0, `(?s)read the member list at 3 addresses.*no finding.* 0 skipped`, "consul-join", "doctor", "--verbose")
}

func (c container) wantEncrypted() {
	c.t.Helper()
	if info := c.exec("consul", "info").Output; !strings.Contains(info, "encrypted = true") {
		c.t.Fatalf("the gossip of %s is not encrypted:\n%s", c.name, info)
	}
}

func (c container) wantExit(want int) {
	c.t.Helper()
	eventually(c.t, func() error {
		if got := c.inspect("{{.State.Status}} {{.State.ExitCode}}"); got != fmt.Sprint("exited ", want) {
			return fmt.Errorf("%s is %q, want the exit code %d", c.name, got, want)
		}
		return nil
	})
}

// eventually outwaits a server's return at a new address, which takes Consul about a minute.
// It pauses between tries, since each starts several programs.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(500 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}
