package main

import (
	"slices"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// TestJoin goes the whole way: consul-join, this helper, the real SDK, a mock of
// the cloud's API, and a join between real Consul agents.
func TestJoin(t *testing.T) {
	consultest.NeedOwnIPs(t)
	server := consultest.New(t, consultest.Config{BootstrapExpect: 1})
	server.WaitLeader()
	for provider, target := range map[string]string{
		"aws": mockEC2(t, server.IP()) + " tag_value=consul" + goodKeys,
		"k8s": mockKubernetes(t, server.LANAddr(), kubeToken),
	} {
		t.Run(provider, func(t *testing.T) {
			client := consultest.New(t, consultest.Config{})
			run := func(command string) clitest.Result {
				args := []string{command, "--json", "--verbose", "--timeout", "60s", "--http-addr", client.URL(), target}
				return clitest.Command{Args: args, Env: offline(t)}.Run(t).WantNoOutput(accessKey, "K7MD", kubeToken)
			}
			run("check").WantCode(1)
			if got := run("ensure").WantCode(0); !got.Report().Changed {
				t.Errorf("nothing changed: %s", got)
			}
			if members, err := server.Agent.Members(); err != nil || !slices.Contains(members.Alive(), client.Name()) {
				t.Errorf("the server's members are %v, %v", members, err)
			}
			if got := run("ensure").WantCode(0); got.Report().Changed || client.Joins() != 1 {
				t.Errorf("%d joins after a second run: %s", client.Joins(), got)
			}
		})
	}
}

func TestMissingHelper(t *testing.T) {
	command := clitest.Command{Args: []string{"resolve", "provider=nowhere"}, Env: []string{"PATH=" + t.TempDir()}}
	command.Run(t).WantCode(64).WantOutput("consul-join-cloud", "make cloud")
}
