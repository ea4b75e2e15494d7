package finding

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

const repository = "../../../.."

// install builds a program in a module of its own, and puts it on the host.
func (h *host) install(source string) (path string) {
	h.t.Helper()
	library, err := filepath.Abs(repository)
	must(h.t, err)
	dir := h.t.TempDir()
	must(h.t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(source), 0o600))
	// There is no network here. With the library's own requirements, Go needs no module but those that built this test.
	const script = `cp "$1/go.mod" "$1/go.sum" .
		library=$(go list -m)
		go mod edit -module example.test/program -require "$library@v0.0.0" -replace "$library=$1"
		go build -o program`
	build := exec.CommandContext(h.t.Context(), "sh", "-ec", script, "sh", library)
	build.Dir, build.Env = dir, append(os.Environ(), "GOWORK=off")
	if out, err := build.CombinedOutput(); err != nil {
		h.t.Fatalf("%v: %s", err, out)
	}
	h.sh(root, `install "$1/program" /run/program`, dir)
	return "/run/program"
}

func readmeExample(t *testing.T) string {
	t.Helper()
	readme, err := os.ReadFile(filepath.Join(repository, "README.md"))
	must(t, err)
	block := regexp.MustCompile("(?s)```go\n(package main\n.*?)```").FindSubmatch(readme)
	if block == nil {
		t.Fatal("README.md has no Go program")
	}
	return string(block[1])
}

func TestTheReadmesProgramJoinsASecuredAgent(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	program := h.install(readmeExample(t))
	secured := consultest.Steady(config{
		GossipKey: consultest.NewGossipKey(), CA: consultest.NewCA(), HTTPS: true, ACL: true,
	})
	server := newServer(t, secured)
	h.write("/etc/hosts", server.IP().String()+" servers.example.test\n")

	client := h.newAgent(consul, secured).start()

	// Only with the gossip key can it see, without a join, that another datacenter's pool is there.
	foreign := newServer(t, config{GossipKey: secured.GossipKey, Datacenter: "dc2"})
	argv := slices.Concat(h.as(consul), []string{program, foreign.Target()})
	out, err := exec.CommandContext(t.Context(), argv[0], argv[1:]...).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "dc2") || strings.Contains(client.log(), "(LAN) joining") {
		t.Errorf("the pool was not read: %v: %s", err, out)
	}

	if got := h.sh(consul, `"$@"`, program, "servers.example.test"); !strings.Contains(got, client.Name()+" is in dc1") {
		t.Errorf("it printed %q", got)
	}
	server.WaitStatus(client.Name(), consultest.Alive)
}

const preflightProgram = `package main

import (
	"context"
	"fmt"

	"github.com/consul-join/consul-join/join"
)

func main() {
	c := join.Preflight(context.Background(), join.PreflightConfig{})
	fmt.Println(c.Clear, c.Unvetted == "", c.Message)
}`

func TestPreflightFindsItsOwnProfile(t *testing.T) {
	t.Parallel()
	h, key := newHost(t), consultest.NewGossipKey()
	program := h.install(preflightProgram)
	if got := h.sh(root, program); !strings.HasPrefix(got, "true false") || !strings.Contains(got, "were not checked") {
		t.Errorf("without an agent: %s", got)
	}

	server := newServer(t, config{GossipKey: key})
	clone := h.newAgent(consul, config{Name: server.Name(), GossipKey: key, RetryJoin: []string{server.Target()}})
	h.sh(root, `cp -r "$1" /etc/consul.d`, clone.ConfigDir())
	if got := h.sh(root, program); !strings.HasPrefix(got, "false true checked 1 of 1") {
		t.Errorf("for a clone: %s", got)
	}
}
