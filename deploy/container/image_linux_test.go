package container

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// image is what the Dockerfile says, carried out over a stand-in for its base.
type image struct {
	files                             map[string]string // from a path in the image to one on this host
	env, entrypoint, cmd, healthcheck []string
}

// officialImage stands in for HashiCorp's, which takes an engine to fetch.
func officialImage(t *testing.T) image {
	t.Helper()
	return image{
		files: map[string]string{
			"/bin/consul":                         consultest.Need(t),
			"/usr/bin/dumb-init":                  deploytest.Tool(t, "dumb-init"),
			"/usr/bin/gosu":                       deploytest.Tool(t, "gosu"),
			"/usr/local/bin/docker-entrypoint.sh": "testdata/docker-entrypoint.sh",
		},
		env:        []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
		entrypoint: []string{"docker-entrypoint.sh"},
	}
}

// buildImage follows the Dockerfile, with this host's Go for the build stage's.
func buildImage(t *testing.T) image {
	t.Helper()
	built, stage, workdir := officialImage(t), deploytest.NewRoot(t), "/"
	for line := range strings.Lines(strings.ReplaceAll(deploytest.ReadFile(t, "Dockerfile"), "\\\n", "")) {
		instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		words := strings.Fields(rest)
		switch instruction {
		case "", "#", "ARG", "FROM":
		case "WORKDIR":
			workdir = rest
		case "COPY":
			sources, destination := words[:len(words)-1], words[len(words)-1]
			if sources[0] == "--from=build" {
				built.files[destination] = filepath.Join(stage.Dir, sources[1])
			} else {
				copyFromContext(t, stage, sources, filepath.Join(workdir, destination))
			}
		case "RUN":
			run := exec.Command("sh", "-c", rest)
			run.Dir = filepath.Join(stage.Dir, workdir)
			deploytest.Exec(t, run).Want(t, 0)
		case "ENV":
			built.env = append(built.env, words...)
		case "HEALTHCHECK":
			_, command, _ := strings.Cut(rest, " CMD ")
			built.healthcheck = execForm(t, command)
		case "ENTRYPOINT":
			built.entrypoint = execForm(t, rest)
		case "CMD":
			built.cmd = execForm(t, rest)
		default:
			t.Fatalf("the test can't carry out %q", line)
		}
	}
	return built
}

func copyFromContext(t *testing.T, stage deploytest.Root, sources []string, dir string) {
	t.Helper()
	for _, source := range sources {
		path := filepath.Join("../..", source)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			deploytest.Must(t, os.CopyFS(filepath.Join(stage.Dir, dir), os.DirFS(path)))
		} else {
			stage.Copy(filepath.Join(dir, filepath.Base(source)), path)
		}
	}
}

// execForm refuses the shell form, under which a shell would be PID 1.
func execForm(t *testing.T, text string) (argv []string) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &argv); err != nil {
		t.Fatalf("%s is not a JSON array: %v", text, err)
	}
	return argv
}

// unpack makes a container's root.
func (i image) unpack(t *testing.T) deploytest.Root {
	t.Helper()
	root := deploytest.NewRoot(t)
	root.InstallBusybox()
	for path, from := range i.files {
		root.Install(path, from)
	}
	root.Mkdir("/proc", "/consul/data")
	root.Write("/dev/null", "", 0o666)
	root.Write("/etc/passwd", "root:x:0:0::/:/bin/sh\nconsul:x:"+consulUID+":1000::/:/bin/false\n", 0o644)
	root.Write("/consul/config/test.hcl", "disable_update_check = true\nperformance { raft_multiplier = 2 }\n", 0o644)
	return root
}

const consulUID = "100"
