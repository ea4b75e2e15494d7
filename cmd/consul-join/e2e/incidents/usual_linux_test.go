package incidents

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

func TestDoctorFindsTheUsualConfiguration(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	server := newServer(t, config{})
	server.WaitRegistered()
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

func TestAnAPIOnIPv6LoopbackIsFound(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	// Another test needs the default address to be free, so this one has a network to itself.
	const script = `ip link set lo up
"$CONSUL" agent -data-dir "$0" -bind 127.0.0.1 -client ::1 -hcl 'disable_update_check = true' >/dev/null 2>&1 &
trap 'kill -9 $!' EXIT
"$@"`
	clitest.Command{
		Args: []string{"wait"}, Env: []string{"CONSUL=" + consultest.Need(t)},
		Under: []string{"unshare", "--net", "sh", "-ec", script, t.TempDir()},
	}.Run(t).WantCode(0)
}
