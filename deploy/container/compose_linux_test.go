package container

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
)

// serveDockerAPI gives the variable by which Compose finds the engine.
func serveDockerAPI(t *testing.T) string {
	t.Helper()
	const socket = "/run/podman.sock"
	service := exec.CommandContext(t.Context(), "podman", "system", "service", "--time=0", "unix://"+socket)
	deploytest.Must(t, service.Start())
	t.Cleanup(func() { _ = service.Wait() }) // the context kills it
	eventually(t, func() error {
		_, err := os.Stat(socket)
		return err
	})
	return "DOCKER_HOST=unix://" + socket
}

func compose(t *testing.T) {
	deploytest.ReadFile(t, "compose.yaml")
	file, err := filepath.Abs("compose.yaml")
	deploytest.Must(t, err)
	// The key is made in a directory of the test's, so that a key of yours stays.
	dir, env := t.TempDir(), []string{serveDockerAPI(t), "COMPOSE_DOCKER_CLI_BUILD=0", "DOCKER_BUILDKIT=0"}
	deploytest.Must(t, os.WriteFile(filepath.Join(dir, "none"), nil, 0o600))
	command := deploytest.Tool(t, "docker-compose") + " --project-name example --file '" + file + "' --env-file "
	do := func(lines string) string {
		t.Helper()
		return shell(t, dir, strings.ReplaceAll(lines, "docker compose", command+dir+"/.env"), env...)
	}
	if said := do("! " + command + dir + "/none up --detach"); !strings.Contains(said, "CONSUL_GOSSIP_KEY") {
		t.Fatalf("without a key, Compose says:\n%s", said)
	}

	awaitCluster := func() map[string]container {
		t.Helper()
		services := map[string]container{}
		for _, service := range []string{"server1", "server2", "server3", "client"} {
			label := "label=com.docker.compose.service=" + service
			services[service] = named(t, podman(t, "ps", "--all", "--format={{.Names}}", "--filter", label))
		}
		for _, c := range services {
			c.awaitHealth(healthy)
			c.awaitCluster(len(services))
			c.awaitNoFinding()
		}
		return services
	}
	// Its builds have no Go of their own, so each layer must be the one that buildImage made.
	do(deploytest.Example(t, "docker.md", "docker compose up"))
	before := awaitCluster()
	do(deploytest.Example(t, "docker.md", "docker compose exec"))
	before["client"].wantEncrypted()
	before["client"].exec("consul", "kv", "put", "kept", "through down and up").Want(t, 0)
	oldIP := before["server1"].ip()

	// Past the grace period they would be killed, and give 137. A server's 1 is Consul's own.
	do("docker compose stop")
	for service, code := range map[string]int{"server1": 1, "server2": 1, "server3": 1, "client": 0} {
		before[service].wantExit(code)
	}

	// Each may come back at an address that was another's.
	first := "client"
	if oldIP.As4()[3] != 2 { // which the first to start gets
		first = "server1"
	}
	do("docker compose down; docker compose up --detach " + first + "; docker compose up --detach")
	after := awaitCluster()
	if after["server1"].ip() == oldIP {
		t.Errorf("server1 is back at %s, so no new address was tried", oldIP)
	}
	after["client"].await(0, "through down and up", "consul", "kv", "get", "kept")
}
