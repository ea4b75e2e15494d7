package main

import (
	"io/fs"
	"os"
	"path/filepath"
)

// product is a program that is shipped.
type product struct {
	name    string
	systems string
	// extras gives what is shipped beside the binary and the notices.
	extras func(r *release, work string) (everywhere, linux []file, err error)
}

var (
	mainProduct  = product{"consul-join", "linux/amd64 linux/arm64 darwin/arm64 windows/amd64", mainExtras}
	cloudProduct = product{name: "consul-join-cloud", systems: "linux/amd64 linux/arm64"}
)

func (p product) sourceDir() string  { return filepath.Join("cmd", p.name) }
func (p product) nfpmConfig() string { return filepath.Join("deploy", "packages", p.name+".yaml") }

// mainExtras has the program write its own man page and completions, so that they match it.
func mainExtras(r *release, work string) (everywhere, linux []file, err error) {
	binary, err := r.build(thisSystem, work)
	if err != nil {
		return nil, nil, err
	}
	for _, made := range [][]string{
		{"man/consul-join.1.gz", "help", "--man"},
		{"completions/consul-join.bash", "completion", "bash"},
		{"completions/_consul-join", "completion", "zsh"},
		{"completions/consul-join.fish", "completion", "fish"},
	} {
		text, err := command{args: append([]string{binary}, made[1:]...)}.output()
		if err == nil && filepath.Ext(made[0]) == ".gz" {
			text, err = compress(text)
		}
		if err != nil {
			return nil, nil, err
		}
		everywhere = append(everywhere, file{made[0], text, plain})
	}
	manual, err := readManual()
	if err != nil {
		return nil, nil, err
	}
	everywhere = append(everywhere, manual...)
	for _, name := range []string{
		"consul-join.service", "consul-join-watch.service", "consul-join.env", "consul-type-exec.conf",
		"consul-preflight.conf", "consul-join-refused.path", "consul-join-refused.service",
	} {
		text, err := os.ReadFile(filepath.Join("deploy", "systemd", name))
		if err != nil {
			return nil, nil, err
		}
		linux = append(linux, file{"systemd/" + name, text, plain})
	}
	return everywhere, linux, nil
}

// readManual keeps the pages' paths, so that the links between them work.
func readManual() (pages []file, err error) {
	docs, err := fs.Glob(os.DirFS("."), "docs/[^.]*.*")
	if err != nil {
		return nil, err
	}
	for _, name := range append([]string{"README.md", "CHANGELOG.md", "CONTRIBUTING.md"}, docs...) {
		text, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		pages = append(pages, file{name, text, plain})
	}
	return pages, nil
}
