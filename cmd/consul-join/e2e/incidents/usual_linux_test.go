package incidents

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/netns"
)

func TestDoctorFindsTheUsualConfiguration(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	server := newServer(t, config{})
	waitRegistered(t, server)
	etc := t.TempDir()
	if err := os.CopyFS(filepath.Join(etc, "consul.d"), os.DirFS(server.ConfigDir())); err != nil {
		t.Fatal(err)
	}
	// Only this one process sees the directory in place of /etc.
	withEtc := func(args ...string) clitest.Result {
		return clitest.Command{Args: args, Under: []string{"unshare", "--mount", "sh", "-c", `mount --bind "$0" /etc && exec "$@"`, etc}}.Run(t)
	}
	const saysSo = "using Consul's configuration in /etc/consul.d"
	withEtc("doctor").WantCode(0).WantOutput(saysSo, server.Name())
	withEtc("doctor", "--json").WantCode(0).WantOutput(`"value":"/etc/consul.d"`)
	withEtc("doctor", "--http-addr", server.URL()).WantCode(0).WantNoOutput(saysSo)
	withEtc("explain", "--find-config", "--require", "server").WantCode(0).WantOutput("/etc/consul.d/10-agent.json")
	withEtc("explain", "--require", "server").WantCode(69)

	// Nothing has the default address in the tests' own network.
	writeFile(t, filepath.Join(etc, "consul.d"), "30-broken.hcl", "ports {")
	withEtc("doctor").WantCode(69).WantOutput("was not used", "30-broken.hcl", "agent_not_running").WantNoOutput(saysSo)
	withEtc("check", "--find-config", "--require", "server").WantCode(69).WantOutput("was not used", "30-broken.hcl")
}
