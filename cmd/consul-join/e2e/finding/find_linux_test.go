package finding

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

const usualAPI = "-client=127.0.0.1"

func TestASecuredClientNeedsNoFlag(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	secured := consultest.Steady(config{
		GossipKey: consultest.NewGossipKey(), CA: consultest.NewCA(), HTTPS: true, ACL: true,
	})
	server := newServer(t, secured)
	client := h.newAgent(consul, secured).start()
	h.write("/etc/hosts", server.IP().String()+" servers.example.test\n"+client.IP().String()+" self.example.test\n")

	h.command(root, "ensure", "--json", "servers.example.test").Start(t).Outcome().Joins().Confirmed(true)
	client.WaitRegistered()
	for _, who := range []user{root, consul} {
		h.run(who, "wait", "--leader").WantCode(0)
		h.run(who, "doctor", "--verbose").WantCode(0).WantOutput("the running agent, process "+client.pid, client.ConfigDir())
	}
	byName := fmt.Sprintf("https://self.example.test:%d", client.HTTPAddr().Port())
	h.run(root, "check", "--http-addr", byName, server.Target()).WantCode(0)
	h.run(root, "wait", "--find-config").WantCode(0)
	h.run(root, "check", "--find-config=false", server.Target()).WantCode(69)
	h.run(root, "explain", "--token", consultest.ManagementToken, server.Target()).WantOutput("(from --token)")
	h.run(stranger, "check", server.Target()).WantCode(69).WantOutput("permission denied")
	h.run(root, "explain", server.Target()).WantCode(0).
		WantNoOutput(secured.GossipKey, consultest.RecoveryToken, consultest.ManagementToken)
}

func TestAKeyOnTheCommandLineShowsANameConflict(t *testing.T) {
	t.Parallel()
	h, key := newHost(t), consultest.NewGossipKey()
	server := newServer(t, config{GossipKey: key})
	twin := h.newAgent(consul, config{Name: server.Name()})

	// The command comes first, as when both are started at once.
	early := h.command(root, "ensure", "--json", "--timeout=10s", server.Target()).Start(t)
	twin.start("-encrypt="+key, "-disable-keyring-file")
	early.Outcome().Exits(78, "name_conflict")
	h.run(root, "ensure", "--retry-max=1", server.Target()).WantCode(78).WantNoOutput(key)
	h.run(root, "ensure", "--retry-max=1", "--config-dir", twin.ConfigDir(), server.Target()).WantCode(78)
	h.sh(root, `! grep joining "$1/log"`, twin.home())
}

func TestSeveralAgents(t *testing.T) {
	h := newHost(t)
	one, other := h.newAgent(consul, config{}).start(), h.newAgent(root, config{}).start("-data-dir=relative")
	explain := func(args ...string) []string { return append([]string{"explain", "--require=server"}, args...) }

	h.run(root, explain()...).WantCode(64).WantOutput(one.URL(), other.URL(), "--http-addr")
	h.run(root, explain("--http-addr", other.URL())...).
		WantOutput(other.Name(), other.home()+"/relative", "process "+one.pid+": it is another agent")
	h.run(root, explain("--config-dir", one.ConfigDir())...).WantOutput("the running agent, process " + one.pid)

	usual := h.newAgent(consul, config{}).start(usualAPI, "-http-port=8500")
	h.run(root, explain()...).WantOutput(usual.Name(), "the running agent, process "+usual.pid)
}

func TestWhatIsFoundFailsNoCommand(t *testing.T) {
	h := newHost(t)
	server := newServer(t, config{})
	client := h.newAgent(consul, config{Extra: `client_addr = "127.0.0.1", ports { http = 8500 }`}).start()
	h.run(root, "ensure", server.Target()).WantCode(0)

	h.run(stranger, "check", server.Target()).WantCode(0)
	h.run(stranger, "explain", server.Target()).WantCode(0).WantOutput("permission denied")
	for _, c := range []struct{ edit, said string }{
		{"ports {", "30-edit.hcl:1: not valid HCL"},
		{"ports { http = 8599 }", "the agent listens at http://127.0.0.1:8500"},
		{"ports { http = -1 }", "the agent listens at http://127.0.0.1:8500"},
		{`retry_join = ["http://["]`, "retry_join was not used"},
		{`ca_file = "/missing", cert_file = "/missing", key_file = "/missing"`, "/missing"},
	} {
		h.write(client.ConfigDir()+"/30-edit.hcl", c.edit)
		h.run(root, "check", "--require=server").WantCode(0)
		h.run(root, "explain", "--require=server").WantCode(0).WantOutput(c.said)
	}
	h.write(client.ConfigDir()+"/30-edit.hcl", "ports {")
	h.run(root, "check", "--config-dir", client.ConfigDir(), server.Target()).WantCode(64)
}

func TestWatchFollowsARestartAndNoNeighbour(t *testing.T) {
	t.Parallel()
	h, key := newHost(t), consultest.NewGossipKey()
	server := newServer(t, config{GossipKey: key})
	client := h.newAgent(consul, config{}).start("-encrypt="+key, "-node=before")
	watch := h.command(root, "watch", "--interval=100ms", "--backoff-max=100ms", server.Target()).Start(t)
	server.WaitStatus("before", consultest.Alive)

	neighbour := h.newAgent(consul, config{GossipKey: key}).start()
	h.sh(root, "sleep 1") // some rounds with both
	client.kill()
	watch.WaitOutput("unreachable")
	port := strconv.Itoa(int(consultest.NewAddr(t).Port()) + 7)
	client.start("-encrypt="+key, "-node=after", "-node-id="+consultest.NewNodeID(), "-data-dir=new", "-http-port="+port)
	server.WaitStatus("after", consultest.Alive)
	neighbour.WaitAlive(1)
}

func TestTheUsualPlaces(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	const socket = `{"addresses": {"http": "unix:///run/none.sock"}, "data_dir": "/first", "retry_join": ["127.0.0.21"]}`
	resolve := func(want string) {
		t.Helper()
		if got := h.run(root, "resolve").WantCode(0); got.Stdout != want {
			t.Errorf("want %q from %s", want, got)
		}
	}

	h.write("/etc/consul/config.json", socket)
	h.write("/etc/consul/service.json", `{"retry_join": ["127.0.0.22"]}`)
	resolve("127.0.0.21:8301\n127.0.0.22:8301\n") // puppet-consul

	h.write("/etc/consul.d/consul.hcl", `data_dir = ["/second"], retry_join = ["127.0.0.23"]`)
	resolve("127.0.0.21:8301\n127.0.0.23:8301\n") // ansible-consul
	h.run(root, "explain").WantCode(69).WantOutput("/second", "/run/none.sock")
	h.run(root, "doctor", "--verbose").WantCode(69).
		WantOutput("in /etc/consul/config.json, /etc/consul.d, from Consul's usual places")

	h.sh(root, "rm -r /etc/consul")
	h.write("/etc/consul.d/api.json", socket)
	resolve("127.0.0.21:8301\n127.0.0.23:8301\n") // HashiCorp's packages
}

func TestAFoundCAKeepsTheSystemsAuthorities(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	client := h.newAgent(consul, config{CA: consultest.NewCA(), HTTPS: true}).start()
	// The running agent keeps the CA that it has read, which is now only the system's.
	h.sh(root, `mkdir -p /etc/ssl/certs; cp "$1" /etc/ssl/certs/ca-certificates.crt; cp "$2" "$1"`,
		client.TLS().CA, consultest.NewUnstarted(t, config{CA: consultest.NewCA()}).TLS().CA)

	h.run(root, "wait", "--timeout=5s", "--http-addr", client.URL()).WantCode(0)
	h.run(root, "wait", "--timeout=1s", "--http-addr", client.URL(), "--config-dir", client.ConfigDir()).WantCode(77)
}

func TestFoundFilesThatNeverEndLeaveTheCommandItsTime(t *testing.T) {
	t.Parallel()
	h, unseen := newHost(t), newServer(t, config{})
	h.write("/etc/consul.d/a.hcl", `client_addr = "{{ range 100000000000 }}{{ end }}"`)
	h.run(root, "explain", "--require=server", "--http-addr", unseen.URL()).WantCode(0).
		WantOutput("in half of the time allowed")
}
