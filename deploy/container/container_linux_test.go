// Package container builds the Dockerfile and runs the examples with Podman, in namespaces of their own.
package container

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

func TestMain(m *testing.M) {
	deploytest.Isolate()
	os.Exit(m.Run())
}

func TestImage(t *testing.T) {
	startEngine(t)
	buildImage(t)
	for name, test := range map[string]func(*testing.T){
		"as PID 1":             asPID1,
		"by the agent's flags": byTheAgentsFlags,
		"in an empty image":    inAnEmptyImage,
		"Compose":              compose,
		"Kubernetes":           kubernetes,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func asPID1(t *testing.T) {
	const network, targets = "first", "--env=CONSUL_JOIN_TARGETS=consul.example.com"
	podman(t, "network", "create", "--disable-dns", "--subnet=10.99.1.0/24", network)
	// The entrypoint writes this file after consul-join has started, and the API is on no default port.
	client := run(t, network, "client", targets, "--dns=10.99.1.1",
		`--env=CONSUL_LOCAL_CONFIG={"ports": {"http": 8555}}`, image)
	dns, err := dnstest.StartAt(netip.MustParseAddrPort("10.99.1.1:53"))
	deploytest.Must(t, err)
	t.Cleanup(dns.Close)
	dns.SetAddrs("consul.example.com", netip.MustParseAddr("10.99.1.50"))
	client.awaitHealth(`^starting 1 (?s:.*)10\.99\.1\.50:8301`)
	client.exec("sh", "-c", "echo $(cat /proc/1/comm) $(stat -c %u /proc/$(pidof consul))").
		Want(t, 0, "consul-join "+consulUID+"\n")

	server := run(t, network, "server", targets, "--dns=10.99.1.1", "--ip=10.99.1.50",
		image, "agent", "-server", "-bootstrap")
	client.awaitHealth(healthy)
	server.awaitHealth(healthy)
	server.awaitCluster(2)

	// The server is the only one, so its own health can't rest on another.
	for _, outage := range []dnstest.Fault{dnstest.FaultServFail, dnstest.FaultSilent} {
		dns.SetFault(outage)
		client.awaitHealth(healthy)
		server.awaitHealth(healthy)
	}
	dns.SetFault(dnstest.FaultNone)

	// An orphan that nobody reaped would stay in /proc.
	orphan := client.exec("sh", "-c", "setsid sleep 0.1 >/dev/null 2>&1 & printf %s $!").Output
	client.await(1, "", "test", "-d", "/proc/"+regexp.MustCompile(`^\d+$`).FindString(orphan))

	podman(t, "stop", "--time=35", client.name)
	client.wantExit(0)
	server.await(0, `client .* left`, "consul", "members")

	// Docker reserves the code 2, and knows no 69.
	server.exec("sh", "-c", "kill -STOP $(pidof consul)").Want(t, 0)
	server.awaitHealth(`^\w+ 1 .*did not answer`)

	server.exec("sh", "-c", "kill -KILL $(pidof consul)")
	server.wantExit(128 + int(syscall.SIGKILL))
}

// byTheAgentsFlags gives consul-join and its health check no setting at all.
func byTheAgentsFlags(t *testing.T) {
	const network = "flags"
	podman(t, "network", "create", "--disable-dns", "--subnet=10.99.2.0/24", network)
	key := consultest.NewGossipKey()
	server := run(t, network, "server", image, "agent", "-server", "-bootstrap", "-encrypt", key)
	server.awaitCluster(1)
	args := []string{
		"--env=CONSUL_CLIENT_INTERFACE=eth0", image, "agent",
		"-encrypt", key, "-retry-join", server.ip().String(), "-http-port", "8555", "-node-id", consultest.NewNodeID(),
	}
	client := run(t, network, "client", args...)
	client.awaitHealth(healthy)
	client.exec("consul-join", "explain").Want(t, 0, client.ip().String()+":8555", "command line")
	server.awaitCluster(2)
	server.awaitHealth(healthy)

	run(t, network, "clone", args...).wantExit(78)
}

func inAnEmptyImage(t *testing.T) {
	dir := t.TempDir()
	dockerfile := "FROM scratch\nCOPY --from=" + image + " /usr/local/bin/consul-join /\nUSER 65534\n"
	deploytest.Must(t, os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte(dockerfile), 0o644))
	podman(t, "build", "--tag=empty", dir)
	runOn := func(network string, args ...string) deploytest.Result {
		flags := []string{"run", "--rm", "--network", network, "--dns=none", "--no-hosts", "empty", "/consul-join"}
		return deploytest.Exec(t, exec.Command("podman", slices.Concat(flags, args)...))
	}

	server := consultest.NewCluster(t, 1, consultest.Config{})[0]
	agent, dns := consultest.New(t, consultest.Config{}), dnstest.New(t)
	dns.SetAddrs("consul.example.com", server.IP())
	api := "--http-addr=" + agent.URL()
	runOn("host", "check", api, "--healthcheck", server.Target()).Want(t, 1)
	runOn("host", "ensure", api, "--dns-server", dns.Addr().String(), "consul.example.com").Want(t, 0, "joined")
	server.WaitStatus(agent.Name(), consultest.Alive)
	runOn("host", "check", api, "--healthcheck", server.Target()).Want(t, 0)
	runOn("host", "resolve", api, "consul.example.com").Want(t, 68, "consul.example.com")

	podman(t, "network", "create", "--disable-dns", "--subnet=10.99.3.0/24", "empty")
	runOn("empty", "resolve", "{{ GetPrivateIP }}").Want(t, 0, "10.99.3.2")
}
