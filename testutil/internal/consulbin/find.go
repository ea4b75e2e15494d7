// Package consulbin finds a Consul binary for the tests and the demo, and
// installs one into the checkout's cache when the machine has none.
package consulbin

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/consul-join/consul-join/testutil/internal/repo"
)

// ErrNotFound means that the machine has no Consul yet.
var ErrNotFound = errors.New("no Consul binary: set CONSUL_BIN, put consul on PATH, or run `make consul`")

// CacheDir is where an installed Consul is kept, or "" outside a checkout.
func CacheDir() string {
	root, err := repo.Root()
	if err != nil {
		return ""
	}
	return filepath.Join(root, ".cache", "consul")
}

// Lookup returns the absolute path of CONSUL_BIN, else of the consul on PATH,
// else of the one in cacheDir. It never uses the network.
func Lookup(cacheDir string) (string, error) {
	if named := os.Getenv("CONSUL_BIN"); named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("CONSUL_BIN does not name a program: %w", err)
		}
		return filepath.Abs(path)
	}
	candidates := []string{"consul"}
	if cacheDir != "" {
		candidates = append(candidates, cachedBinary(cacheDir))
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", ErrNotFound
}

func cachedBinary(cacheDir string) string { return filepath.Join(cacheDir, binaryName()) }

func binaryName() string {
	if runtime.GOOS == "windows" {
		return "consul.exe"
	}
	return "consul"
}
