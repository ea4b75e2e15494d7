package incidents

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

// withConsul runs a command on an agent's files, with the tests' Consul first on PATH.
func withConsul(t *testing.T, a *agent, command string) clitest.Diagnosis {
	t.Helper()
	bin := t.TempDir()
	must(t, os.Symlink(consultest.Need(t), filepath.Join(bin, "consul")))
	return decode(t, clitest.Command{
		Args: []string{command, "--json", "--timeout", clitest.Soon.String(), "--config-dir", a.ConfigDir()},
		Env:  []string{"PATH=" + bin + ":" + os.Getenv("PATH")},
	}.Run(t))
}

// cannotStart requires that Consul itself fails, and that both commands say why.
func cannotStart(t *testing.T, a *agent, says ...string) {
	t.Helper()
	// Preflight comes first, as in a unit: a start that fails can leave damage of its own.
	withConsul(t, a, "preflight").Finds(0, "warning cannot_start").Says(says...)
	if a.Agent.Start(t.Context()) == nil {
		t.Fatal("the agent started")
	}
	withConsul(t, a, "doctor").Finds(69, "error agent_not_running").Says(says...)
}

func TestAnAgentThatCannotStart(t *testing.T) {
	t.Parallel()
	damage := func(name, text string) func(*testing.T, *agent) string {
		return func(t *testing.T, a *agent) string {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(a.DataDir(), name)), 0o700))
			return writeFile(t, a.DataDir(), name, text)
		}
	}
	setting := func(text, says string) func(*testing.T, *agent) string {
		return func(t *testing.T, a *agent) string {
			writeFile(t, a.ConfigDir(), "30-fault.hcl", text)
			return says
		}
	}
	mount := func(flags uintptr, says string) func(*testing.T, *agent) string {
		return func(t *testing.T, a *agent) string {
			netns.Need(t) // for root
			must(t, syscall.Mount("tmpfs", a.DataDir(), "tmpfs", flags, "size=64k"))
			t.Cleanup(func() { must(t, syscall.Unmount(a.DataDir(), syscall.MNT_DETACH)) })
			_ = os.WriteFile(filepath.Join(a.DataDir(), "filler"), make([]byte, 1<<20), 0o600) // as much as fits
			return says
		}
	}
	for name, fault := range map[string]func(*testing.T, *agent) (says string){
		"an empty node-id": func(t *testing.T, a *agent) string {
			cutSettings(t, a, "node_id")
			return writeFile(t, a.DataDir(), "node-id", "")
		},
		"a damaged keyring":     damage("serf/local.keyring", `["abc`),
		"a damaged Raft store":  damage("raft/raft.db", strings.Repeat("x", 1<<15)),
		"a read-only directory": mount(syscall.MS_RDONLY, "read-only file system"),
		"a full disk":           mount(0, "is full"),
		"an address it lacks":   setting(`bind_addr = "203.0.113.9"`, "bind_addr is 203.0.113.9"),
		"an unknown setting":    setting(`retry_jion = ["a"]`, "retry_jion"),
		"a missing certificate": func(t *testing.T, a *agent) string {
			must(t, os.Remove(a.TLS().ServerCert))
			return a.TLS().ServerCert
		},
		"another certificate's key": func(t *testing.T, a *agent) string {
			must(t, os.Rename(a.TLS().ClientKey, a.TLS().ServerKey))
			return "do not belong together"
		},
		"verify_incoming without a certificate": func(t *testing.T, a *agent) string {
			cutSettings(t, a, "cert_file|key_file")
			return "there is no cert_file"
		},
		"a port that is taken": func(t *testing.T, a *agent) string {
			taken, err := net.Listen("tcp", a.LANAddr().String())
			must(t, err)
			t.Cleanup(func() { _ = taken.Close() })
			return fmt.Sprintf("(ports.serf_lan) is taken by process %d", os.Getpid())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := consultest.NewUnstarted(t, config{Server: true, CA: consultest.NewCA()})
			cannotStart(t, a, fault(t, a))
		})
	}
	t.Run("nothing", func(t *testing.T) {
		t.Parallel()
		a := consultest.New(t, config{BootstrapExpect: 1, CA: consultest.NewCA(), GossipKey: consultest.NewGossipKey(),
			Extra: `node_id = ""`})
		a.WaitLeader()
		withConsul(t, a, "preflight").Finds(0)
		a.Kill()
		withConsul(t, a, "preflight").Finds(0)
	})
}

// It is not parallel, since the addresses are those of every test's network.
func TestAHostWithASecondAddress(t *testing.T) {
	netns.Need(t)
	ip := func(words string) {
		if out, err := exec.Command("ip", strings.Fields(words)...).CombinedOutput(); err != nil {
			t.Fatalf("ip %s: %v: %s", words, err, out)
		}
	}
	ip("link add one up type veth peer name two")
	defer ip("link delete one")
	ip("address add 10.1.0.1/32 dev one")
	ip("address add 172.17.0.1/32 dev one")
	a := consultest.NewUnstarted(t, config{})
	cutSettings(t, a, "bind_addr|advertise_addr")
	cannotStart(t, a, "bind_addr", "10.1.0.1", "172.17.0.1")
}

// The data is another user's, but for one file that a start as root has left.
func TestAFileThatTheAgentsUserCannotWrite(t *testing.T) {
	t.Parallel()
	netns.Need(t) // for root
	const nobody = 65534
	a := consultest.New(t, config{})
	a.Kill()
	snapshot := filepath.Join(a.DataDir(), "serf", "local.snapshot")
	must(t, filepath.WalkDir(filepath.Dir(a.DataDir()), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == snapshot {
			return err
		}
		return os.Lchown(path, nobody, nobody)
	}))
	doctor(t, a).Finds(69, "error agent_not_running").Says("can't write "+snapshot, "chown")
}

func TestTheAgentsLastWordsAreQuoted(t *testing.T) {
	t.Parallel()
	const secret = "plain-words-for-a-token"
	// Nothing but the log shows this fault. Its words hold a token from the files.
	a := consultest.NewUnstarted(t, config{Extra: fmt.Sprintf(`
		log_file = "%s/"
		acl { tokens { replication = %[2]q } }
		check { name = %[2]q, args = ["/bin/true"], interval = "1s" }`, t.TempDir(), secret)})
	if a.Agent.Start(t.Context()) == nil {
		t.Fatal("the agent started")
	}
	doctor(t, a).Finds(69, "error agent_not_running").Says("Scripts are disabled", "(hidden)").Result.WantNoOutput(secret)
	clitest.Run(t, "doctor", "--config-dir", a.ConfigDir()).
		WantOutput("agent's last errors", "consul").WantNoOutput(secret)
}

func TestAnAutoEncryptClientThatNamesNoServer(t *testing.T) {
	t.Parallel()
	a := consultest.NewUnstarted(t, config{CA: consultest.NewCA(), AutoEncrypt: true})
	doctor(t, a).Finds(69, "error awaiting_certificate").Says("no server is named")
	run(t, "preflight", "--config-dir", a.ConfigDir()).Finds(0, "warning cannot_start").Says("no server is named")
}

func TestFilesThatChangedAfterTheStart(t *testing.T) {
	t.Parallel()
	server, a := newServer(t, config{}), consultest.New(t, config{})
	writeFile(t, a.ConfigDir(), "30-late.hcl", fmt.Sprintf("retry_join = [%q]", server.Target()))
	got := decode(t, clitest.Command{Args: []string{"doctor", "--json", "--http-addr", a.URL()}, Find: true}.Run(t))
	got.Finds(1, "error join_needed", "warning restart_needed").Result.WantOutput("not in effect: retry_join")
}

func TestARunningAgentThatWouldNotStartAgain(t *testing.T) {
	t.Parallel()
	a := newServer(t, config{CA: consultest.NewCA()})
	a.WaitRegistered()
	found := func() clitest.Diagnosis {
		args := []string{"doctor", "--json", "--timeout", clitest.Soon.String(), "--http-addr", a.URL()}
		return decode(t, clitest.Command{Args: args, Find: true}.Run(t))
	}
	found().Finds(0)
	typo := writeFile(t, a.ConfigDir(), "30-typo.hcl", `log_levl = "debug"`)
	found().Finds(0, "warning cannot_start").Says("log_levl")
	must(t, os.Remove(typo))
	found().Finds(0)
	must(t, os.Remove(a.TLS().ServerKey))
	found().Finds(0, "warning cannot_start").Says(a.TLS().ServerKey)
}
