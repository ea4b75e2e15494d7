package main

import (
	"runtime"
	"runtime/debug"
)

// version is set by the Makefile, from git.
var version string

func currentVersion() string {
	if version != "" {
		return version
	}
	// go install records the module's version.
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

func runVersion(in *invocation) int {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	if in.json {
		in.stdout.json(map[string]string{"version": currentVersion(), "go": runtime.Version(), "platform": platform})
	} else {
		in.stdout.linef("consul-join %s (%s, %s)", currentVersion(), runtime.Version(), platform)
	}
	return 0
}
