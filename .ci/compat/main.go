// Command compat fails if a package no longer offers the API in its export,
// which "apidiff -w" wrote. Its arguments are the exports.
//
// The apidiff command won't do: it exits 0 whatever it finds, and it takes a
// type that moved to an internal package, leaving an alias, for another type.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"os"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

func main() {
	var failures error
	for _, export := range os.Args[1:] {
		failures = errors.Join(failures, check(export))
	}
	if failures != nil {
		fmt.Fprintln(os.Stderr, failures)
		os.Exit(1)
	}
}

func check(export string) error {
	released, err := readExport(export)
	if err != nil {
		return fmt.Errorf("read %s: %w", export, err)
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, released.Path())
	if err != nil || packages.PrintErrors(loaded) > 0 {
		return errors.Join(fmt.Errorf("can't load %s", released.Path()), err)
	}
	current := loaded[0].Types
	adoptAliasedTypes(current)

	var broken error
	for _, change := range apidiff.Changes(released, current).Changes {
		if !change.Compatible {
			broken = errors.Join(broken, fmt.Errorf("%s breaks its released API: %s", current.Name(), change.Message))
		}
	}
	return broken
}

func readExport(name string) (*types.Package, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r := bufio.NewReader(file)
	path, err := r.ReadString('\n')
	if err != nil {
		return nil, err
	}
	return gcexportdata.Read(r, token.NewFileSet(), map[string]*types.Package{}, strings.TrimSpace(path))
}

// adoptAliasedTypes makes pkg the home of each internal type that it exports by
// an alias, as it is to an importer. apidiff then compares its fields and methods.
func adoptAliasedTypes(pkg *types.Package) {
	for _, name := range pkg.Scope().Names() {
		alias, ok := pkg.Scope().Lookup(name).(*types.TypeName)
		if !ok || !alias.Exported() || !alias.IsAlias() {
			continue
		}
		if named, ok := types.Unalias(alias.Type()).(*types.Named); ok {
			if home := named.Obj().Pkg(); home != nil && strings.Contains(home.Path(), "/internal/") {
				*named.Obj() = *types.NewTypeName(alias.Pos(), pkg, name, named)
			}
		}
	}
}
