package main

import (
	"context"
	"os"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
	"github.com/consul-join/consul-join/join"
)

// usualConfigDirs are those of HashiCorp's packages, and of its container image.
var usualConfigDirs = []string{"/etc/consul.d", "/consul/config"}

// findUsualConfig takes the first of dirs that can be read, unless the options
// name an agent or its files. It says what it took, and what it had to pass over.
func (in *invocation) findUsualConfig(ctx context.Context, dirs []string) (found string, warnings []string) {
	if len(in.allConfigPaths()) > 0 || in.client.Address != "" {
		return "", nil
	}
	for _, dir := range dirs {
		if entries, err := os.ReadDir(dir); os.IsNotExist(err) || err == nil && len(entries) == 0 {
			continue
		}
		paths := []consulconfig.Path{{Name: dir, Dir: true}}
		if _, err := consulconfig.Load(ctx, paths); err != nil {
			warnings = append(warnings, "Consul's configuration was not used: "+err.Error())
			continue
		}
		in.configPaths = paths
		return dir, warnings
	}
	return "", warnings
}

// findConfigIfAsked is --find-config, which doctor and preflight do unasked.
func (in *invocation) findConfigIfAsked(ctx context.Context) (warnings []string) {
	if in.findConfig {
		_, warnings = in.findUsualConfig(ctx, usualConfigDirs)
	}
	return warnings
}

// doctorSetup gives a nil node where the agent's files were not read. The caller must close the set-up's client.
func (in *invocation) doctorSetup(ctx context.Context) (*setup, *join.Joiner, *join.NodeSettings, error) {
	usualDir, warnings := in.findUsualConfig(ctx, usualConfigDirs)
	s, err := in.newSetup(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	if s.warnings, s.usualDir = append(warnings, s.warnings...), usualDir; usualDir != "" {
		s.note("config-dir", usualDir, "default")
	}
	joiner, err := join.NewContext(ctx, s.config)
	if err != nil || !s.describedByFiles {
		return s, joiner, nil, err
	}
	node, err := consulconfig.LoadNode(ctx, s.paths)
	return s, joiner, (*join.NodeSettings)(&node), err
}

func printFound(out *stream, s *setup) {
	if s.usualDir != "" {
		out.linef("using Consul's configuration in %s", s.usualDir)
	}
}
