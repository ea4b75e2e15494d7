//go:build unix

package longrun

import (
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestWaitConditions(t *testing.T) {
	t.Parallel()
	far := consultest.New(t, consultest.Config{Name: "far", Datacenter: "dc2", BootstrapExpect: 1})
	server := newServer(t, consultest.Config{Name: "server"})
	server.JoinWAN(far)
	newMember(server, consultest.Config{Name: "web"})
	newMember(server, consultest.Config{Name: "crashed"}).Kill()
	server.WaitStatus("crashed", consultest.Failed)

	for _, tc := range []struct{ conditions, missing string }{
		{"", ""},
		{"--members 1", ""},
		{"--members 2 --servers 1 --node web --node server1 --leader", ""},
		{"--wan --members 2 --datacenter dc1 --datacenter dc2", ""},
		{"--members 3", "2 of 3 members"},
		{"--servers 2 --leader", "1 of 2 servers"},
		{"--node web --node crashed", "crashed"},
		{"--node server", "server"},
		{"--wan --datacenter dc2 --datacenter dc3", "dc3"},
	} {
		t.Run("wait "+tc.conditions, func(t *testing.T) {
			args := append([]string{"wait", "--http-addr", server.URL()}, strings.Fields(tc.conditions)...)
			if tc.missing == "" {
				clitest.Run(t, args...).WantCode(0)
				return
			}
			got := clitest.Run(t, append(args, "--timeout", "1500ms")...).WantCode(1)
			if !strings.Contains(got.Stdout, tc.missing) {
				t.Errorf("the result does not name %q: %s", tc.missing, got)
			}
		})
	}
	wantNoJoins(t, server)
}

func TestWaitIsReleasedByTheThirdServer(t *testing.T) {
	t.Parallel()
	cfg := consultest.Config{BootstrapExpect: 3}
	a, b, c := consultest.New(t, cfg), consultest.New(t, cfg), consultest.New(t, cfg)
	a.Join(b)
	servers := clitest.Start(t, "wait", "--http-addr", a.URL(), "--servers", "3")
	leader := clitest.Start(t, "wait", "--http-addr", a.URL(), "--leader")
	servers.WaitOutput("2 of 3 servers")
	clitest.Run(t, "wait", "--http-addr", a.URL(), "--members", "2", "--leader", "--timeout", "2s").WantCode(1).WantOutput("leader")
	if servers.Exited() || leader.Exited() {
		t.Fatal("released by two servers")
	}

	c.Join(a)
	servers.Wait().WantCode(0)
	leader.Wait().WantCode(0)
	wantNoJoins(t, a)
}

func TestWaitForTheAPI(t *testing.T) {
	t.Parallel()
	agent := consultest.NewUnstarted(t, consultest.Config{})
	waiting := clitest.Start(t, "wait", "--http-addr", agent.URL())
	clitest.Run(t, "wait", "--http-addr", agent.URL(), "--timeout", "1s").WantCode(69).WantOutput(agent.HTTPAddr().String())
	if waiting.Exited() {
		t.Fatalf("released without an agent: %s", waiting.Wait())
	}
	agent.Start()
	waiting.Wait().WantCode(0)
}

func TestWaitRefusesBadUsage(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{nowhere(t)}, {"--datacenter", "dc2"}, {"--members", "-1"}, {"--allow-merge"}} {
		clitest.Run(t, append([]string{"wait", "--http-addr", nowhere(t), "--timeout", "1s"}, args...)...).WantCode(64)
	}
}
