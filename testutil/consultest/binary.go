package consultest

import (
	"fmt"
	"os/exec"
	"sync"

	"github.com/consul-join/consul-join/testutil/internal/consulbin"
)

// Binary is the path of the Consul that agents run: CONSUL_BIN, else the one on
// PATH, else the one that `make consul` installed.
func Binary() (string, error) {
	found, err := findConsul()
	return found.path, err
}

type consul struct {
	path         string
	major, minor int
}

func (c consul) atLeast(major, minor int) bool {
	return c.major > major || c.major == major && c.minor >= minor
}

var findConsul = sync.OnceValues(func() (consul, error) {
	path, err := consulbin.Lookup(consulbin.CacheDir())
	if err != nil {
		return consul{}, err
	}
	out, err := exec.Command(path, "version").Output()
	if err != nil {
		return consul{}, fmt.Errorf("%s version: %w", path, err)
	}
	found := consul{path: path}
	if _, err := fmt.Sscanf(string(out), "Consul v%d.%d", &found.major, &found.minor); err != nil {
		return consul{}, fmt.Errorf("%s is not Consul: its version is %q", path, out)
	}
	return found, nil
})
