package main

import (
	"time"

	"github.com/consul-join/consul-join/join"
)

func doctorCommand() *command {
	return &command{
		id: cmdDoctor, name: "doctor", arguments: "[flags] [TARGET...]", timeout: 5 * time.Second, run: runDoctor,
		summary: "Say whether this node really works, and if not, why",
		details: "It tests gossip, the servers' RPC port and its TLS, Raft and the catalog, and never joins. It needs no targets, and no running agent. " +
			"It exits 0 unless a finding is an error: then 1, or 69 if the agent's API is closed, or 77 if it denies everything.",
		examples: []example{
			{"Find out why this node does not work", "consul-join doctor"},
			{"Examine this server's links to other datacenters", "consul-join doctor --wan"},
		},
	}
}

func runDoctor(in *invocation) int {
	ctx, stopListening := untilSignal()
	defer stopListening()
	ctx, cancel := in.withTimeout(ctx)
	defer cancel()

	s, joiner, node, err := in.doctorSetup(ctx)
	if err != nil {
		return in.fail(err)
	}
	defer s.client.Close()
	diagnosis := joiner.Doctor(ctx, node)
	if caught := stopListening(); caught != 0 {
		in.fail(&join.Error{Reason: join.ReasonInterrupted, Message: "a signal stopped the examination"})
		return exitBySignal + int(caught)
	}
	if diagnosis.Reason == join.ReasonUsage || diagnosis.Reason == join.ReasonBug {
		return in.fail(&join.Error{Reason: diagnosis.Reason, Message: diagnosis.Findings[0].Message, Hint: diagnosis.Findings[0].Fix})
	}
	in.printDiagnosis(diagnosis, s)
	return diagnosis.ExitCode()
}

func (in *invocation) printDiagnosis(d join.Diagnosis, s *setup) {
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
		printFound(out, s)
		if in.verbose {
			printSettings(out, s.settings)
		}
		printChecks(out, d.Checks)
		out.line("", "")
	}
	printOutcome(out, d.Findings, d.Healthy, d.Message)
}
