package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
	"github.com/consul-join/consul-join/join"
)

func doctorCommand() *command {
	return &command{
		id: cmdDoctor, name: "doctor", arguments: "[flags] [TARGET...]", timeout: 5 * time.Second, run: runDoctor,
		summary: "Say whether this node really works, and if not, why",
		details: "It tests gossip, the servers' RPC port and its TLS, Raft and the catalog, and never joins. It needs no targets, and no running agent. " +
			"Given no configuration and no API address, it reads " + strings.Join(usualConfigDirs, " or ") + ". " +
			"It exits 0 unless a finding is an error: then 1, or 69 if the agent's API is closed, or 77 if it denies everything.",
		examples: []example{
			{"Find out why this node does not work", "consul-join doctor"},
			{"Examine this server's links to other datacenters", "consul-join doctor --wan"},
		},
	}
}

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

func runDoctor(in *invocation) int {
	ctx, stopListening := untilSignal()
	defer stopListening()
	ctx, cancel := in.withTimeout(ctx)
	defer cancel()

	usualDir, warnings := in.findUsualConfig(ctx, usualConfigDirs)
	s, err := in.newSetup(ctx)
	if err != nil {
		return in.fail(err)
	}
	defer s.client.Close()
	if s.warnings = append(warnings, s.warnings...); usualDir != "" {
		s.note("config-dir", usualDir, "default")
	}
	joiner, err := join.NewContext(ctx, s.config)
	if err != nil {
		return in.fail(err)
	}
	var node *join.NodeSettings
	if s.describedByFiles {
		read, err := consulconfig.LoadNode(ctx, s.paths)
		if err != nil {
			return in.fail(err)
		}
		node = (*join.NodeSettings)(&read)
	}

	diagnosis := joiner.Doctor(ctx, node)
	if caught := stopListening(); caught != 0 {
		in.fail(&join.Error{Reason: join.ReasonInterrupted, Message: "a signal stopped the examination"})
		return exitBySignal + int(caught)
	}
	if diagnosis.Reason == join.ReasonUsage || diagnosis.Reason == join.ReasonBug {
		return in.fail(&join.Error{Reason: diagnosis.Reason, Message: diagnosis.Findings[0].Message, Hint: diagnosis.Findings[0].Fix})
	}
	in.printDiagnosis(diagnosis, s, usualDir)
	return diagnosis.ExitCode()
}

func (in *invocation) printDiagnosis(d join.Diagnosis, s *setup, usualDir string) {
	if in.json {
		in.stdout.json(struct {
			join.Diagnosis
			Warnings []string  `json:"warnings"`
			Settings []setting `json:"settings"`
		}{d, append([]string{}, s.warnings...), s.settings})
		return
	}
	if in.quiet && d.Healthy {
		return
	}
	in.printWarnings(join.Report{Warnings: s.warnings})
	out := in.stdout
	if in.quiet {
		out = in.stderr
	} else {
		if usualDir != "" {
			out.linef("using Consul's configuration in %s", usualDir)
		}
		if in.verbose {
			printSettings(out, s.settings)
		}
		printChecks(out, d.Checks)
		out.line("", "")
	}
	printOutcome(out, d.Findings, d.Healthy, d.Message)
}
