package main

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
)

func wantWorkingBinary(t *testing.T, binary string) {
	t.Helper()
	if got := deploytest.Run(t, binary, "version"); !strings.HasPrefix(got, "consul-join "+tag+" ") {
		t.Errorf("version says %q, want %s", got, tag)
	}
	wantMainJob(t, func(url, target string) []string {
		return []string{binary, "ensure", "--json", "--http-addr", url, target}
	})
}

func TestInstalledFromTheDeb(t *testing.T) {
	t.Parallel()
	root := installed(t)
	wantWorkingBinary(t, root+"/usr/bin/consul-join")

	settings := root + "/etc/default/consul-join"
	const edited = "CONSUL_JOIN_TARGETS=consul.example.test\n"
	deploytest.Must(t, os.WriteFile(settings, []byte(edited), plain))
	for _, action := range []string{installDeb, "--remove consul-join"} {
		dpkg(t, root, action)
		if got := deploytest.ReadFile(t, settings); got != edited {
			t.Errorf("after %s the settings are %q", action, got)
		}
	}
	dpkg(t, root, "--purge consul-join")
	if left := sh(t, root, "find . -path ./var -prune -o ! -type d -print"); left != "" {
		t.Errorf("a purge left %s", left)
	}
}

func TestInstalledByCloneAndMake(t *testing.T) {
	t.Parallel()
	need(t, "make")
	dir := t.TempDir()
	sh(t, dir, `unset VERSION DESTDIR BINDIR; git clone -q "$URL" clone; make -C clone install PREFIX="$PWD/prefix"; rm -rf clone`, "URL="+must(t, origin))
	wantWorkingBinary(t, dir+"/prefix/bin/consul-join")
}

// moduleProxy is the real module cache's downloads, which Go can read as a proxy.
var moduleProxy = sync.OnceValues(func() (string, error) {
	return shell(filepath.Join(scratch, "origin"), `go mod download; echo "file://$(go env GOMODCACHE)/cache/download"`)
})

// strangersEnv has a module cache of its own, so that the test's tag never lands in the real one.
func strangersEnv(t *testing.T) []string {
	t.Helper()
	return []string{
		"URL=" + must(t, origin), "GOPROXY=" + must(t, moduleProxy), "GOMODCACHE=" + filepath.Join(scratch, "modules"),
		"GOSUMDB=off", "GONOPROXY=", "GOWORK=off", "GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0",
	}
}

func TestInstalledByGoInstall(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sh(t, dir, deploytest.Example(t, "install.md", "go install"), append(strangersEnv(t), "GOBIN="+dir)...)
	wantWorkingBinary(t, dir+"/consul-join")
}

func TestAnotherModuleImportsTheLibrary(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	deploytest.Must(t, os.CopyFS(dir, os.DirFS("testdata/importer")))
	exports, _, _ := strings.Cut(deploytest.Example(t, "install.md", "go install"), "go install")
	sh(t, dir, exports+"go mod init example.test/importer; go mod edit -require "+modulePath+"@"+tag+"; go build -mod=mod", strangersEnv(t)...)
	wantMainJob(t, func(url, target string) []string { return []string{dir + "/importer", url, target} })
}
