package main

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// system is a GOOS and a GOARCH.
type system struct{ os, arch string }

var thisSystem = system{runtime.GOOS, runtime.GOARCH}

func parseSystems(list string) (systems []system, err error) {
	known, err := command{args: []string{"go", "tool", "dist", "list"}}.output()
	if err != nil {
		return nil, err
	}
	for _, text := range slices.Compact(slices.Sorted(strings.FieldsSeq(list))) {
		if !slices.Contains(strings.Fields(string(known)), text) {
			return nil, fmt.Errorf("%q is no system: `go tool dist list` shows them", text)
		}
		os, arch, _ := strings.Cut(text, "/")
		systems = append(systems, system{os, arch})
	}
	if len(systems) == 0 {
		return nil, errors.New("-systems names no system")
	}
	return systems, nil
}

func (s system) String() string { return s.os + "_" + s.arch }

func (s system) executable(name string) string {
	if s.os == "windows" {
		return name + ".exe"
	}
	return name
}

// env gives a static binary for any processor of the kind, whatever the caller's settings.
func (s system) env() []string {
	return []string{"CGO_ENABLED=0", "GOOS=" + s.os, "GOARCH=" + s.arch, "GOAMD64=v1", "GOARM64=v8.0", "GOWORK=off"}
}
