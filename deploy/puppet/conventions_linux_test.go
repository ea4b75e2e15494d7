package puppet

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
)

var update = flag.Bool("update", false, "rewrite the module's REFERENCE.md")

func TestPuppetLintIsClean(t *testing.T) {
	deploytest.Run(t, "puppet-lint", "--fail-on-warnings", "consul_join")
}

func TestTheReadmeHasTheGuidesExample(t *testing.T) {
	example := deploytest.Example(t, "puppet.md", "class { 'consul':")
	if !strings.Contains(deploytest.ReadFile(t, "consul_join/README.md"), example) {
		t.Errorf("the module's README lacks:\n%s", example)
	}
}

func reference(t *testing.T) {
	const path = "consul_join/REFERENCE.md"
	n := newNode(t, nil, "")
	module := filepath.Join(n.dir, "consul_join") // a copy, since YARD leaves its cache there
	deploytest.Must(t, os.CopyFS(module, os.DirFS("consul_join")))
	cmd := exec.Command("puppet", "strings", "generate", "--format=markdown", "--out=made.md")
	cmd.Env, cmd.Dir = n.env, module
	result := deploytest.Exec(t, cmd)
	result.Want(t, 0, "100.00% documented")
	wantNone(t, "the log", result.Output, "[warn]")

	made := deploytest.ReadFile(t, filepath.Join(module, "made.md"))
	if *update {
		deploytest.Must(t, os.WriteFile(path, []byte(made), 0o644))
	}
	if diff := cmp.Diff(made, deploytest.ReadFile(t, path)); diff != "" {
		t.Errorf("run go test ./deploy/puppet -run TestOnOneSite/REFERENCE -update (-made +kept):\n%s", diff)
	}
}
