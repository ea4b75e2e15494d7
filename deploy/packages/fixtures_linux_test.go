package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

const (
	modulePath = "github.com/consul-join/consul-join"
	tag        = "v1.2.3"
)

// scratch holds what several tests share.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "packages-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// shell runs a script in dir, clear of the developer's own git settings.
func shell(dir, script string, env ...string) (string, error) {
	out, err := command{
		args: []string{"sh", "-ec", script}, dir: dir,
		env: append([]string{"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file", "MAKEFLAGS="}, env...),
	}.output()
	return strings.TrimSpace(string(out)), err
}

func sh(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	out, err := shell(dir, script, env...)
	deploytest.Must(t, err)
	return out
}

func need(t *testing.T, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		deploytest.Tool(t, tool)
	}
}

func must(t *testing.T, fixture func() (string, error)) string {
	t.Helper()
	need(t, "git")
	value, err := fixture()
	deploytest.Must(t, err)
	return value
}

// origin is the URL of a repository whose one tagged commit is the checkout as it now stands.
var origin = sync.OnceValues(func() (string, error) {
	listing, err := shell("../..", "git -c safe.directory='*' ls-files -zco --exclude-standard")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(scratch, "origin")
	for name := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		// Reading each file here also tells `go test` when a cached pass is stale.
		content, err := os.ReadFile(filepath.Join("../..", name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // deleted, but not yet in git
		}
		path := filepath.Join(dir, name)
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, plain)); err != nil {
			return "", err
		}
	}
	_, err = shell(dir, "git init -q; git add .; git -c user.name=test -c user.email=test@example.test commit -qm Snapshot; git tag "+tag)
	return "file://" + dir, err
})

// buildDist clones origin into a directory of that name, after the prelude, and returns its dist.
func buildDist(name, prelude string) (string, error) {
	url, err := origin()
	if err != nil {
		return "", err
	}
	nfpm, err := findNFPM("", "../../.cache")
	if err != nil {
		return "", err
	}
	_, err = shell(scratch, prelude+`
		git clone -q "$URL" "$NAME"; cd "$NAME"
		CGO_ENABLED=0 go run -trimpath ./deploy/packages -version "$(git describe --tags --always --dirty)" -nfpm "$NFPM"`,
		"URL="+url, "NAME="+name, "NFPM="+nfpm)
	return filepath.Join(scratch, name, "dist"), err
}

var dist = sync.OnceValues(func() (string, error) { return buildDist("first", "umask 022") })

// dpkg is the real one, confined to root. Some hosts tell it to leave out man pages.
func dpkg(t *testing.T, root, action string) string {
	t.Helper()
	need(t, "dpkg")
	return sh(t, must(t, dist), `
		mkdir -p "$ROOT/var/lib/dpkg/updates" "$ROOT/var/lib/dpkg/info"; touch "$ROOT/var/lib/dpkg/status"
		PATH=$PATH:/usr/sbin:/sbin dpkg --root="$ROOT" --log=/dev/null --force-not-root --path-include='*' `+action, "ROOT="+root)
}

var installDeb = fmt.Sprintf("--install consul-join_1.2.3-1_%s.deb", runtime.GOARCH)

// installed returns a new root that holds only the deb.
func installed(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	dpkg(t, root, installDeb)
	return root
}

// wantMainJob runs a program twice beside a new real agent, in an empty
// directory and with no environment: it must join, and then change nothing.
func wantMainJob(t *testing.T, commandLine func(url, target string) []string) {
	t.Helper()
	server, client := consultest.New(t, consultest.Config{BootstrapExpect: 1}), consultest.New(t, consultest.Config{})
	args := commandLine(client.URL(), server.Target())
	for _, wantChange := range []bool{true, false} {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir, cmd.Env = t.TempDir(), []string{}
		out, err := cmd.Output()
		var report struct{ Joined, Changed bool }
		if err := errors.Join(err, json.Unmarshal(out, &report)); err != nil || !report.Joined || report.Changed != wantChange {
			t.Fatalf("want joined, and changed %t; got %v:\n%s", wantChange, err, out)
		}
	}
	server.WaitStatus(client.Name(), consultest.Alive)
	if joins := client.Joins(); joins != 1 {
		t.Errorf("the agent made %d joins, want 1", joins)
	}
}
