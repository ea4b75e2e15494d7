package container

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

const (
	image     = "consul-with-join"
	consulUID = "100"
	// testSettings go beside the examples' own.
	testSettings = "disable_update_check = true\nperformance { raft_multiplier = 2 }\n"
)

// buildImage runs the documented command, over bases of the right names that are made from this host's files.
func buildImage(t *testing.T) {
	t.Helper()
	bases := regexp.MustCompile(`(?m)^(?:ARG CONSUL_IMAGE=|FROM )(docker\.io/\S+)`).
		FindAllStringSubmatch(deploytest.ReadFile(t, "Dockerfile"), -1)
	importConsul(t, bases[0][1])
	volumes := importGo(t, bases[1][1])

	build := strings.Replace(deploytest.Example(t, "docker.md", "podman build"), "build", "build"+volumes, 1)
	shell(t, "../..", build)
}

// importConsul makes what consul-join can see of HashiCorp's image: its user, directories and entrypoint.
func importConsul(t *testing.T, name string) {
	t.Helper()
	root := deploytest.NewRoot(t)
	root.InstallBusybox()
	root.Install("/bin/consul", consultest.Need(t))
	root.Install("/usr/bin/dumb-init", deploytest.Tool(t, "dumb-init"))
	root.Install("/usr/bin/gosu", deploytest.Tool(t, "gosu"))
	root.Copy("/usr/local/bin/docker-entrypoint.sh", "testdata/docker-entrypoint.sh")
	root.Write("/etc/passwd", "root:x:0:0::/:/bin/sh\nconsul:x:"+consulUID+":1000::/:/bin/false\n", 0o644)
	root.Write("/consul/config/test.hcl", testSettings, 0o644)
	root.Mkdir("/consul/data", "/tmp")
	deploytest.Must(t, os.Chmod(root.Dir+"/tmp", os.ModeSticky|0o777))
	deploytest.Run(t, "chown", "-R", consulUID+":1000", root.Dir+"/consul")
	importRoot(t, root, name, "VOLUME /consul/data", "ENV PATH=/usr/local/bin:/usr/bin:/bin")
}

// importGo gives the flags that lend a build this host's Go, modules and build cache.
func importGo(t *testing.T, name string) (volumes string) {
	t.Helper()
	settings := []string{"ENV PATH=/GOROOT/bin:/bin", "ENV GOPROXY=off"}
	for _, variable := range []string{"GOROOT", "GOMODCACHE", "GOCACHE"} {
		dir := strings.TrimSpace(deploytest.Run(t, "go", "env", variable))
		volumes += fmt.Sprintf(" --volume '%s:/%s'", dir, variable)
		settings = append(settings, fmt.Sprintf("ENV %s=/%[1]s", variable))
	}
	root := deploytest.NewRoot(t)
	root.InstallBusybox()
	root.Mkdir("/tmp")
	importRoot(t, root, name, settings...)
	return volumes
}

func importRoot(t *testing.T, root deploytest.Root, name string, instructions ...string) {
	t.Helper()
	archive := root.Dir + ".tar"
	deploytest.Run(t, "tar", "-C", root.Dir, "-cf", archive, ".")
	args := []string{"import", "--quiet"}
	for _, instruction := range instructions {
		args = append(args, "--change", instruction)
	}
	podman(t, append(args, archive, name)...)
	deploytest.Must(t, os.Remove(archive))
}
