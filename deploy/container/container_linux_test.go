// Package container tests the Dockerfile and the examples in namespaces, without an engine.
package container

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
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
	deploytest.NeedIsolation(t)
	// ip keeps its namespaces there.
	deploytest.Must(t, syscall.Mount("tmpfs", "/run", "tmpfs", 0, ""))
	built := buildImage(t)
	for name, test := range map[string]func(*testing.T, image){
		"as PID 1":             asPID1,
		"by the agent's flags": byTheAgentsFlags,
		"in an empty root":     inEmptyRoot,
		"Compose":              compose,
		"Kubernetes":           kubernetes,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, built)
		})
	}
}

func asPID1(t *testing.T, built image) {
	n := newNetwork(t, 1, "")
	serverHost := n.addHost("server")
	n.dns.SetAddrs("consul.example.com", serverHost.ip)
	// The entrypoint writes this file after consul-join has started, and the API is on no default port.
	client := n.addHost("client").start(built, spec{env: []string{
		"CONSUL_JOIN_TARGETS=consul.example.com", `CONSUL_LOCAL_CONFIG={"ports": {"http": 8555}}`,
	}})
	client.awaitHealth(1, "connection refused(?s:.*)8301|8301 +connection refused")
	client.exec("sh", "-c", "echo $(cat /proc/1/comm) $(stat -c %u /proc/$(pidof consul))").Want(t, 0, "consul-join "+consulUID+"\n")

	server := serverHost.start(built, spec{args: []string{"agent", "-server", "-bootstrap"}, env: []string{"CONSUL_JOIN_TARGETS=consul.example.com"}})
	client.awaitHealth(0, "joined")
	server.awaitHealth(0, "joined")
	server.awaitCluster(2)

	// The server is the only one, so its own health can't rest on another.
	for _, outage := range []dnstest.Fault{dnstest.FaultServFail, dnstest.FaultSilent} {
		n.dns.SetFault(outage)
		client.awaitHealth(0, "joined")
		server.awaitHealth(0, "joined")
	}
	n.dns.SetFault(dnstest.FaultNone)

	// An orphan that nobody reaped would stay in /proc.
	orphan := client.exec("sh", "-c", "setsid sleep 0.1 >/dev/null 2>&1 & printf %s $!").Output
	client.await(1, "", "test", "-d", "/proc/"+orphan)

	// Docker reserves the code 2, and knows no 69.
	server.exec("sh", "-c", "kill -STOP $(pidof consul)").Want(t, 0)
	server.exec(built.healthcheck...).Want(t, 1)
	server.exec("sh", "-c", "kill -CONT $(pidof consul)").Want(t, 0)
	server.awaitCluster(2)
	client.await(0, `server .* alive`, "consul", "members", "-http-addr=127.0.0.1:8555")

	deploytest.Must(t, client.cmd.Process.Signal(syscall.SIGTERM))
	client.wantExit(0)
	server.await(0, `client .* left`, "consul", "members")

	server.exec("sh", "-c", "kill -KILL $(pidof consul)")
	server.wantExit(128 + int(syscall.SIGKILL))
}

// byTheAgentsFlags gives consul-join and its health check no setting at all.
func byTheAgentsFlags(t *testing.T, built image) {
	n, key := newNetwork(t, 5, ""), consultest.NewGossipKey()
	serverHost := n.addHost("server")
	args := []string{"agent", "-encrypt", key, "-retry-join", serverHost.ip.String(), "-http-port", "8555", "-node-id", consultest.NewNodeID()}
	server := serverHost.start(built, spec{args: []string{"agent", "-server", "-bootstrap", "-encrypt", key}})
	client := n.addHost("client").start(built, spec{args: args, env: []string{"CONSUL_CLIENT_INTERFACE=eth0"}})
	client.awaitHealth(0, "joined")
	client.exec("consul-join", "explain").Want(t, 0, "10.99.", ":8555", "the agent's command line")
	server.awaitCluster(2)
	server.awaitHealth(0, "joined")

	n.addHost("clone").start(built, spec{args: args, env: []string{"CONSUL_JOIN_PREFLIGHT=true"}}).wantExit(78)
}

func inEmptyRoot(t *testing.T, built image) {
	root := deploytest.NewRoot(t)
	root.Copy("/consul-join", built.files["/usr/local/bin/consul-join"])
	server := consultest.NewCluster(t, 1, consultest.Config{})[0]
	agent := consultest.New(t, consultest.Config{})
	dns := dnstest.New(t)
	dns.SetAddrs("consul.example.com", server.IP())
	run := func(command string, args ...string) deploytest.Result {
		cmd := exec.Command("/consul-join", append([]string{command, "--http-addr", agent.URL()}, args...)...)
		cmd.Env, cmd.Dir = []string{}, "/"
		cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: root.Dir, Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		return deploytest.Exec(t, cmd)
	}

	run("check", "--healthcheck", server.Target()).Want(t, 1)
	run("ensure", "--dns-server", dns.Addr().String(), "consul.example.com").Want(t, 0, "joined")
	server.WaitStatus(agent.Name(), consultest.Alive)
	run("check", "--healthcheck", server.Target()).Want(t, 0)
	run("resolve", "consul.example.com").Want(t, 68, "consul.example.com")

	newNetwork(t, 4, "") // for a private address
	run("resolve", "{{ GetPrivateIP }}").Want(t, 0, "10.99.")
}

type composeFile struct {
	Services map[string]struct {
		Hostname    string
		Command     []string
		Environment map[string]string
		Networks    map[string]struct{ Aliases []string }
		Build       struct{ Context, Dockerfile string }
	}
}

func compose(t *testing.T, built image) {
	deploytest.ReadFile(t, "compose.yaml")
	file := deploytest.YAML[composeFile](t, deploytest.Run(t, "docker-compose", "-f", "compose.yaml", "config"))[0]
	if len(file.Services) != 4 {
		t.Fatalf("%d services, want three servers and a client", len(file.Services))
	}
	n := newNetwork(t, 2, "options ndots:0")
	aliases := map[string][]netip.Addr{}
	var containers []*container
	for name, service := range file.Services {
		if deploytest.ReadFile(t, service.Build.Context+"/"+service.Build.Dockerfile) != deploytest.ReadFile(t, "Dockerfile") {
			t.Errorf("%s is built from another Dockerfile", name)
		}
		h := n.addHost(service.Hostname)
		// As with Docker, a name has the addresses of the containers started so far.
		for _, alias := range service.Networks["default"].Aliases {
			aliases[alias] = append(aliases[alias], h.ip)
			n.dns.SetAddrs(alias, aliases[alias]...)
		}
		s := spec{args: service.Command}
		for variable, value := range service.Environment {
			s.env = append(s.env, fmt.Sprint(variable, "=", value))
		}
		containers = append(containers, h.start(built, s))
	}
	for _, c := range containers {
		c.awaitHealth(0, "joined")
		c.awaitCluster(4)
	}
}
