//go:build unix

package servers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

// configure writes a file among an agent's configuration, as Puppet does before it restarts the agent.
func configure(t *testing.T, a *agent, hcl string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(a.ConfigDir(), "30-new.hcl"), []byte(hcl), 0o600); err != nil {
		t.Fatal(err)
	}
}

func writeNewRecoveryToken(t *testing.T, a *agent) {
	t.Helper()
	name := filepath.Join(a.ConfigDir(), "10-agent.json")
	settings, err := os.ReadFile(name)
	if err == nil {
		rotated := strings.Replace(string(settings), consultest.RecoveryToken, consultest.NewNodeID(), 1)
		err = os.WriteFile(name, []byte(rotated), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// A CA gives a server the tag use_tls, although it has no certificate for RPC and dials in the clear.
func TestTLSForHTTPSOnly(t *testing.T) {
	t.Parallel()
	consultest.NeedVersion(t, 1, 12)
	files := consultest.NewUnstarted(t, config{CA: consultest.NewCA()}).TLS()
	servers := consultest.NewCluster(t, 3, consultest.Steady(config{Extra: fmt.Sprintf(`tls {
		defaults { ca_file = %q }
		https { cert_file = %q key_file = %q }
	}`, files.CA, files.ServerCert, files.ServerKey)}))
	for _, server := range servers {
		server.WaitRegistered()
	}
	consultest.WantQuiet(t, servers, func() {
		wait(t, servers[0], "--safe-to-stop").WantCode(0)
		command(servers[0].Agent, "doctor").Run(t).WantNoOutput("rpc_tls")
	})
}

func TestTheGateAsksTheAgentThatRuns(t *testing.T) {
	t.Parallel()
	cfg := consultest.Steady(config{ACL: true, Extra: "autopilot {" + keepTheDead + "}"})
	leader, followers := roles(consultest.NewCluster(t, 3, cfg))
	consultest.PutData(t, leader, "tokens work")
	writeNewRecoveryToken(t, leader)
	wait(t, leader, "--safe-to-stop").WantCode(0)

	followers[0].Kill()
	byFiles := clitest.Command{
		Args: []string{"wait", "--safe-to-stop", "--timeout=0", "--config-dir", leader.ConfigDir()}, Find: true,
	}
	for _, moved := range []string{"ports { http = 18599 }", `addresses { http = "unix:///nowhere.sock" }`} {
		configure(t, leader, moved)
		waiting := byFiles.Start(t)
		waiting.WaitOutput("a quorum takes 2 of 3 voters, and 1 other is healthy")
		waiting.Signal(os.Kill)
	}
}

func TestAnAgentOnAnotherHostCannotVouchForThisOne(t *testing.T) {
	t.Parallel()
	host := netns.NewHost(t)
	client := consultest.New(t, config{IP: host.Neighbour()})
	for _, args := range [][]string{{"wait", "--safe-to-stop"}, {"restart"}} {
		stop := command(client.Agent, append(args, "--", "echo", "stop now")...)
		stop.Under = host.Enter
		stop.Run(t).WantCode(64).WantOutput("not on this host", "CONSUL_HTTP_ADDR").WantNoOutput("stop now")
	}
}

// Only Consul Enterprise keeps a replica from voting, so here autopilot is made to wait instead.
func TestAReadReplicaCatchesUpWithoutAVote(t *testing.T) {
	t.Parallel()
	consultest.NeedVersion(t, 1, 9)
	cfg := lockedDown(`server_stabilization_time = "1h"`)
	server := newCluster(t, 1, cfg)[0]
	cfg.Extra += "\nread_replica = true"
	replica := newServer(t, cfg)
	refused(t, replica, "--caught-up", "no leader")
	replica.Join(server)
	wait(t, replica, "--caught-up").WantCode(0).WantOutput("as a non-voter")
}
