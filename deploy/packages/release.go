package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// release is one version of a product.
type release struct {
	product
	version        string // as the binary reports it
	packageVersion string // as files and packages have it
	date           time.Time
	nfpm           string
}

func newRelease(p product, version string) (r *release, err error) {
	r = &release{product: p, version: version}
	r.date, err = releaseDate()
	if err != nil {
		return nil, err
	}
	r.packageVersion, err = packageVersion(version, r.date)
	return r, err
}

// make returns the paths of the files, which reach out only when all are built.
func (r *release) make(systems []system, out string) (paths []string, err error) {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return nil, err
	}
	work, err := os.MkdirTemp(out, ".work-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	work, err = filepath.Abs(work)
	if err != nil {
		return nil, err
	}
	done := filepath.Join(work, "done")
	if err := os.Mkdir(done, 0o755); err != nil {
		return nil, err
	}
	if err := r.packAll(systems, work, done); err != nil {
		return nil, err
	}
	names, err := r.addChecksums(done)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if err := os.Rename(filepath.Join(done, name), filepath.Join(out, name)); err != nil {
			return nil, err
		}
		paths = append(paths, filepath.Join(out, name))
	}
	return paths, nil
}

func (r *release) packAll(systems []system, work, done string) (err error) {
	if slices.ContainsFunc(systems, func(s system) bool { return s.os == "linux" }) {
		r.nfpm, err = findNFPM(r.nfpm, ".cache")
		if err != nil {
			return err
		}
	}
	var everywhere, linux []file
	if r.extras != nil {
		everywhere, linux, err = r.extras(r, work)
		if err != nil {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for _, s := range systems {
		extras := everywhere
		if s.os == "linux" {
			extras = slices.Concat(everywhere, linux)
		}
		group.Go(func() error { return r.pack(s, extras, work, done) })
	}
	return group.Wait()
}

func (r *release) pack(s system, extras []file, work, done string) error {
	path, err := r.build(s, work)
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	notices, err := r.notices(s)
	if err != nil {
		return err
	}
	files := append([]file{{s.executable(r.name), binary, executable}, {"NOTICES.txt", notices, plain}}, extras...)

	top := fmt.Sprintf("%s_%s_%s", r.name, r.packageVersion, s)
	if s.os == "windows" {
		return writeZip(filepath.Join(done, top+".zip"), top, files, r.date)
	}
	if err := writeTar(filepath.Join(done, top+".tar.gz"), top, files, r.date); err != nil || s.os != "linux" {
		return err
	}
	return r.writePackages(s, files, filepath.Join(work, top), done)
}

// build has the flags of `make build`, so the two share compiled packages. It
// records no state of the checkout, where a stray file would change the bytes.
func (r *release) build(s system, work string) (string, error) {
	path := filepath.Join(work, s.String(), s.executable(r.name))
	_, err := command{
		args: []string{"go", "build", "-trimpath", "-buildvcs=false", "-ldflags", "-s -w -X main.version=" + r.version, "-o", path, "."},
		env:  s.env(), dir: r.sourceDir(),
	}.output()
	return path, err
}

// addChecksums returns the names of all the files, the new one last.
func (r *release) addChecksums(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var sums []byte
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), entry.Name())
		names = append(names, entry.Name())
	}
	name := fmt.Sprintf("%s_%s_SHA256SUMS", r.name, r.packageVersion)
	return append(names, name), os.WriteFile(filepath.Join(dir, name), sums, plain)
}
