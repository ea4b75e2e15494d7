//go:build unix

package adoption

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestADevAgentWouldFoundASecondCluster(t *testing.T) {
	parallel(t)
	server, own := newServer(t, config{}), consultest.NewAddr(t)
	preflight := func(flags ...string) clitest.Result {
		// If it is let through, the agent only prints its usage.
		return clitest.Run(t, slices.Concat([]string{
			"preflight", "--", consultest.Need(t), "agent", "-h", "-node=newcomer", "-retry-join", server.LANAddr().String(),
			"-bind", own.Addr().String(), "-serf-lan-port", strconv.Itoa(int(own.Port())),
		}, flags)...)
	}
	preflight("-server", "-bootstrap", "-data-dir", t.TempDir()).WantCode(78).WantOutput("second cluster")
	preflight("-dev").WantCode(78).WantOutput("second cluster")
	// It keeps nothing there, so the server's own log does not make it a peer.
	preflight("-dev", "-node-id", consultest.NewNodeID(), "-data-dir", server.DataDir()).WantCode(78)
	preflight("-dev", "-server=false").WantOutput("clear:")
}

func TestSlowWarningsDoNotCostTheVerdict(t *testing.T) {
	parallel(t)
	server := newServer(t, config{})
	namesake := consultest.NewUnstarted(t, config{Name: server.Name(), RetryJoin: lan(server)})
	hangs := filepath.Join(t.TempDir(), "consul")
	write(t, hangs, "#!/bin/sh\n[ $1 = agent ] || exec sleep 100\n")
	must(t, os.Chmod(hangs, 0o700))
	program := slices.Concat([]string{"--", hangs}, namesake.Command()[1:])

	clitest.Run(t, append([]string{"preflight", "--timeout=3s"}, program...)...).WantCode(78).WantOutput("name_conflict")
	clitest.Run(t, append([]string{"run", "--timeout=1ms"}, program...)...).WantCode(78).WantOutput("name_conflict")
}

func TestAStaleKeyFileIsNeverTakenForTheKeyring(t *testing.T) {
	parallel(t)
	cfg := config{GossipKey: consultest.NewGossipKey()}
	server := newServer(t, cfg)
	for _, dir := range []func(*agent) string{func(*agent) string { return t.TempDir() }, (*agent).DataDir} {
		client := consultest.New(t, cfg)
		stale := filepath.Join(dir(client), "secrets", "gossip.key")
		write(t, stale, consultest.NewGossipKey())
		clitest.Run(t, "ensure", "--http-addr", client.URL(), "--gossip-key-file", stale, server.Target()).WantCode(0)
		server.WaitStatus(client.Name(), consultest.Alive)
	}
}

func TestAStallThatOutlastsTheTimeoutDoesNotCostTheVerdict(t *testing.T) {
	parallel(t)
	server := newServer(t, config{})
	namesake := consultest.NewUnstarted(t, config{Name: server.Name()})
	script := filepath.Join(t.TempDir(), "stall.sh")
	write(t, script, fmt.Sprintf(`if mkdir "$0.once"; then kill -STOP $PPID; sleep 4; kill -CONT $PPID; fi; echo %s`,
		server.LANAddr()))
	preflight(t, namesake, "--timeout=3s", "exec=sh "+script).refuses("name_conflict")
}
