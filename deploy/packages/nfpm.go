package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// nfpmVersion is pinned because it shapes the packages' bytes. It is kept out
// of go.mod, so that users of the library don't inherit its dependencies.
const nfpmVersion = "v2.47.0"

// findNFPM returns the absolute path of the given nfpm, or else of the pinned one, which it builds once.
func findNFPM(given, cache string) (string, error) {
	if given != "" {
		path, err := exec.LookPath(given)
		if err != nil {
			return "", err
		}
		return filepath.Abs(path)
	}
	dir, err := filepath.Abs(filepath.Join(cache, "tools", "nfpm-"+nfpmVersion))
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, thisSystem.executable("nfpm"))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	_, err = command{
		args: []string{"go", "install", "-trimpath", "github.com/goreleaser/nfpm/v2/cmd/nfpm@" + nfpmVersion},
		env:  append(thisSystem.env(), "GOBIN="+dir),
	}.output()
	return path, err
}

// writePackages lays the files out in stage, where nfpm's configuration finds them by name.
func (r *release) writePackages(s system, files []file, stage, done string) error {
	for _, f := range files {
		path := filepath.Join(stage, f.name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, f.content, f.mode),
			os.Chmod(path, f.mode), os.Chtimes(path, r.date, r.date))
		if err != nil {
			return err
		}
	}
	config, err := filepath.Abs(r.nfpmConfig())
	if err != nil {
		return err
	}
	for _, format := range []string{"deb", "rpm"} {
		_, err := command{
			args: []string{r.nfpm, "package", "--config", config, "--packager", format, "--target", done},
			env:  []string{"ARCH=" + s.arch, "VERSION=" + r.packageVersion, fmt.Sprint("SOURCE_DATE_EPOCH=", r.date.Unix())},
			dir:  stage,
		}.output()
		if err != nil {
			return err
		}
	}
	return nil
}
