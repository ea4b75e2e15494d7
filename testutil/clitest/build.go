// Package clitest builds the consul-join binary and runs it as a user would.
//
//	got := clitest.Run(t, "ensure", "--json", "--http-addr", agent.URL(), target)
//	got.WantCode(0)
//	if !got.Report().Changed { ... }
package clitest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/consul-join/consul-join/testutil/internal/repo"
)

// Binary is the path of consul-join, built once in this process, with the race
// detector if this process has it. CLITEST_BINARY names another, such as an
// earlier release, on which a test of a mended fault must fail.
func Binary(t testing.TB) string {
	t.Helper()
	if other := os.Getenv("CLITEST_BINARY"); other != "" {
		return other
	}
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// The binary goes to the checkout's cache, where it needs no clean-up and where
// the next build finds it up to date.
var build = sync.OnceValues(func() (string, error) {
	root, err := repo.Root()
	if err != nil {
		return "", err
	}
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	variant := "plain"
	if raceEnabled() {
		variant = "race"
	}
	// A directory for each test package, since those run at the same time.
	path := filepath.Join(root, ".cache", "clitest", filepath.Base(os.Args[0]), variant, "consul-join")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	cmd := exec.Command("go", "build", fmt.Sprintf("-race=%t", raceEnabled()), "-buildvcs=false", "-o", path, "./cmd/consul-join")
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build consul-join: %w\n%s", err, out)
	}
	return path, nil
})

// dependOnSources lists the product's files. `go test` notes what a test reads,
// and would otherwise replay a cached pass after the product has changed.
func dependOnSources(root string) error {
	for _, source := range []string{"go.mod", "cmd/consul-join", "discover", "internal", "join"} {
		err := filepath.WalkDir(filepath.Join(root, source), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return err
		}
	}
	return nil
}

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
