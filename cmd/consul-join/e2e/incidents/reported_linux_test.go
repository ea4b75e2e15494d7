package incidents

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestACheckThatFailsTheWholeNode(t *testing.T) {
	t.Parallel()
	a := newServer(t, config{Extra: `service { name = "web" }, check { id = "for-db", name = "db", ttl = "1h" }`})
	a.WaitLogged("check=for-db")
	doctor(t, a).Finds(0, "warning node_check_failing").Says("for-db", "service_id")

	must(t, a.API().Agent().PassTTL("for-db", ""))
	a.WaitRegistered()
	doctor(t, a).Finds(0)
}

func TestALeaderThatCannotTakeOffice(t *testing.T) {
	t.Parallel()
	a := consultest.New(t, config{BootstrapExpect: 1, Extra: withDNS + fmt.Sprintf(`log_file = "%s/"
		connect { enabled = true }
		config_entries { bootstrap = [
			{ kind = "service-splitter", name = "web", splits = [{ weight = 100, service = "other" }] }
		] }`, t.TempDir())})
	consultest.WaitCount(t, "failures", func() int { return strings.Count(a.Log(), "failed to establish leadership") }, 2)
	doctor(t, a).Finds(1, "error cannot_commit").Says("failed to establish leadership", "service-splitter")
}

func TestAServerWhoseRaftStoreWasDeleted(t *testing.T) {
	t.Parallel()
	a := newServer(t, config{})
	backUp := func() error {
		snapshot, _, err := a.API().Snapshot().Save(&api.QueryOptions{AllowStale: true})
		if err == nil {
			defer snapshot.Close()
			_, err = io.Copy(io.Discard, snapshot)
		}
		return err
	}
	startAndWrite := func(value string) {
		a.Restart()
		a.WaitLeader()
		consultest.PutData(t, a, value)
	}
	for _, value := range []string{"first", "second"} {
		startAndWrite(value)
		consultest.Eventually(t, backUp)
	}
	doctor(t, a).Finds(0)
	a.Kill()
	must(t, os.Remove(filepath.Join(a.DataDir(), "raft", "raft.db")))
	startAndWrite("since")
	if backUp() == nil {
		t.Fatal("the backup worked")
	}
	snapshots := filepath.Join(a.DataDir(), "raft", "snapshots")
	doctor(t, a).Finds(1, "error stale_snapshots").Says("raft.db", snapshots)

	old, err := os.ReadDir(snapshots)
	must(t, err)
	for _, entry := range old {
		must(t, os.RemoveAll(filepath.Join(snapshots, entry.Name())))
	}
	must(t, backUp())
	doctor(t, a).Finds(0)
	a.Restart()
	consultest.WantData(t, "since", a)
}

func TestAnAgentThatIsOutOfFiles(t *testing.T) {
	t.Parallel()
	a := newServer(t, config{Under: []string{"prlimit", "--nofile=64"}, Extra: "limits { http_max_conns_per_client = 0 }"})
	a.WaitRegistered()
	for range 80 {
		conn, err := net.Dial("tcp", a.HTTPAddr().String())
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
	}
	got := decode(t, clitest.Command{Args: []string{"doctor", "--json", "--http-addr", a.URL()}, Find: true}.Run(t))
	got.Finds(69, "error agent_unreachable").Says("64 open files", "LimitNOFILE")
}

func TestLastWordsThatTakeSeveralLines(t *testing.T) {
	t.Parallel()
	a := consultest.NewUnstarted(t, config{Extra: withDNS + fmt.Sprintf("log_file = \"%s/\"", t.TempDir())})
	taken, err := net.Listen("tcp", net.JoinHostPort(a.IP().String(), "8600"))
	must(t, err)
	if a.Agent.Start(t.Context()) == nil {
		t.Fatal("the agent started")
	}
	must(t, taken.Close()) // which leaves only the log to show it
	doctor(t, a).Finds(69, "error agent_not_running").Says("Error starting agent", "address already in use")
}
