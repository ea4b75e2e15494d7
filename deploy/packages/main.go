// Packages builds the release files: an archive for each system, a deb and an
// rpm for each Linux, and their checksums. The same commit and Go version give
// the same bytes. Run it at the top of the checkout, as `make dist` does:
//
//	go run ./deploy/packages -version "$(git describe --tags --always --dirty)" [-cloud]
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
)

func main() {
	var (
		version = flag.String("version", "dev", "what the binaries report, as `git describe` gives it")
		cloud   = flag.Bool("cloud", false, "package consul-join-cloud instead")
		systems = flag.String("systems", "", "a `list` of OS/ARCH, separated by spaces, instead of the usual ones")
		out     = flag.String("out", "dist", "the `directory` for the files")
		nfpm    = flag.String("nfpm", "", "the `path` of nfpm; by default "+nfpmVersion+" is built in .cache")
	)
	flag.Parse()
	p := mainProduct
	if *cloud {
		p = cloudProduct
	}
	if err := run(p, *version, cmp.Or(*systems, p.systems), *out, *nfpm); err != nil {
		fmt.Fprintln(os.Stderr, "packages:", err)
		os.Exit(1)
	}
}

func run(p product, version, systemList, out, nfpm string) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q: quote a list of systems", flag.Arg(0))
	}
	if _, err := os.Stat(p.nfpmConfig()); err != nil {
		return errors.New("run this at the top of a checkout of consul-join")
	}
	systems, err := parseSystems(systemList)
	if err != nil {
		return err
	}
	r, err := newRelease(p, version)
	if err != nil {
		return err
	}
	r.nfpm = nfpm
	paths, err := r.make(systems, out)
	if err == nil {
		fmt.Println(strings.Join(paths, "\n"))
	}
	return err
}
