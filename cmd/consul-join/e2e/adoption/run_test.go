package adoption

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestRunReadsTheAgentsCommandLine(t *testing.T) {
	parallel(t)
	key := consultest.NewGossipKey()
	server := newServer(t, config{GossipKey: key})
	node, api := consultest.NewUnstarted(t, config{}), consultest.NewAddr(t)
	argv := slices.Concat(node.Command(), []string{
		"-client", api.Addr().String(), fmt.Sprint("-http-port=", api.Port()), "-encrypt=" + key, "-disable-keyring-file",
		"-hcl", `node_name = "named-by-hcl"`,
	})
	run := startUnder(t, argv, server.LANAddr().String())
	run.WaitOutput("msg=joined")
	server.WaitStatus("named-by-hcl", consultest.Alive)
	stop(run)

	// Without the key from -encrypt, the pool could not be read and the namesake would be joined.
	namesake := consultest.NewUnstarted(t, config{Name: server.Name()})
	argv = append(namesake.Command(), "-encrypt", key, "-disable-keyring-file")
	run = startUnder(t, argv, "--preflight=false", server.LANAddr().String())
	run.WaitOutput("reason=name_conflict")
}

func TestTheAgentJudgesItsOwnCommandLine(t *testing.T) {
	parallel(t)
	dead := consultest.NewAddr(t).String()
	clitest.Run(t, "run", "--http-addr", dead, dead, "--", consultest.Need(t), "agent", "-config-dir", filepath.Join(t.TempDir(), "none")).
		WantCode(1).WantOutput("configuration was not used", "==> ")
}

func TestTokensThatWereSetThroughTheAPI(t *testing.T) {
	parallel(t)
	node := consultest.New(t, config{ACL: true, BootstrapExpect: 1, Extra: "acl { enable_token_persistence = true }"})
	node.WaitLeader()
	args := []string{"--config-dir", node.ConfigDir(), node.LANAddr().String()}
	w := clitest.Watch(t, args...)
	w.WaitReason("joined")

	for range 2 {
		token := consultest.NewNodeID()
		consultest.Eventually(t, func() error {
			_, err := node.API().Agent().UpdateAgentMasterACLToken(token, nil) // every Consul knows this name
			return err
		})
		clitest.Run(t, append([]string{"explain", "--timeout", "30s"}, args...)...).WantCode(0).WantOutput("acl-tokens.json").WantNoOutput(token)
		w.WaitRounds(2)
		w.WaitReason("joined")
	}
	// A token for the API that no longer works does not stop the status API, so ask for what needs it.
	if report := w.WaitReason("joined"); report.Agent["name"] != node.Name() {
		t.Errorf("the agent no longer says who it is: %+v", report)
	}
}

func TestAnAgentWithAutoConfigGetsRPCAddresses(t *testing.T) {
	parallel(t)
	server := newServer(t, config{})
	node := consultest.NewUnstarted(t, config{CA: consultest.NewCA(), Extra: `auto_config { enabled = true, intro_token = "any" }`})
	validate := func() ([]byte, error) {
		return exec.CommandContext(t.Context(), consultest.Need(t), "validate", node.ConfigDir()).CombinedOutput()
	}
	saved := filepath.Join(node.ConfigDir(), "join.json")
	before, _ := validate()
	preflight(t, node, "--write", saved, server.LANAddr().String()).clears().gives(server)
	var file struct {
		AutoConfig struct {
			Servers []netip.AddrPort `json:"server_addresses"`
		} `json:"auto_config"`
	}
	must(t, json.Unmarshal([]byte(read(t, saved)), &file))
	if !slices.Equal(file.AutoConfig.Servers, []netip.AddrPort{server.RPCAddr()}) {
		t.Errorf("the file has:\n%s", read(t, saved))
	}
	// Consul 1.7 has no auto_config. Later ones demand the addresses.
	if after, err := validate(); err != nil && bytes.Contains(before, []byte("server_addresses")) {
		t.Errorf("consul validate: %s", after)
	}
}
