package consulbin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// Installer gets Consul onto a machine that may lack it.
type Installer struct {
	CacheDir string
	Release  Release
	Progress io.Writer
}

// Ensure returns what Lookup finds. Failing that it installs conda-forge's
// package, and failing that the Release.
func (in Installer) Ensure(ctx context.Context) (string, error) {
	path, err := Lookup(in.CacheDir)
	if !errors.Is(err, ErrNotFound) {
		return path, err
	}
	if err := os.MkdirAll(in.CacheDir, 0o750); err != nil {
		return "", err
	}
	work, err := os.MkdirTemp(in.CacheDir, "install-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)

	var failures []error
	for _, tool := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(tool); err != nil {
			continue
		}
		fmt.Fprintf(in.Progress, "installing Consul from conda-forge with %s\n", tool)
		err := in.fromConda(ctx, tool, work)
		if err == nil {
			return Lookup(in.CacheDir)
		}
		failures = append(failures, err)
	}
	fmt.Fprintf(in.Progress, "downloading %s\n", in.Release.archiveURL())
	if err := in.fromRelease(ctx, work); err != nil {
		return "", fmt.Errorf("%w\ninstall Consul yourself, and put it on PATH or in CONSUL_BIN", errors.Join(append(failures, err)...))
	}
	return Lookup(in.CacheDir)
}

func (in Installer) fromConda(ctx context.Context, tool, work string) error {
	prefix := filepath.Join(work, tool)
	create := exec.CommandContext(ctx, tool, "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "consul")
	if out, err := create.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", tool, err, out)
	}
	binary, err := os.Open(filepath.Join(prefix, "bin", binaryName()))
	if err != nil {
		return fmt.Errorf("%s: %w", tool, err)
	}
	defer binary.Close()
	return in.keep(binary, work)
}

func (in Installer) fromRelease(ctx context.Context, work string) error {
	binary, err := in.Release.open(ctx)
	if err != nil {
		return err
	}
	defer binary.Close()
	return in.keep(binary, work)
}

// keep puts binary in the cache in one step, so that an interrupted install
// leaves nothing that looks finished.
func (in Installer) keep(binary io.Reader, work string) error {
	staged, err := os.CreateTemp(work, "consul-")
	if err != nil {
		return err
	}
	_, err = io.Copy(staged, binary)
	if err := errors.Join(err, staged.Chmod(0o755), staged.Close()); err != nil {
		return err
	}
	return os.Rename(staged.Name(), cachedBinary(in.CacheDir))
}
