package main

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join"
)

const (
	examinationLimit  = 5 * time.Second
	defaultWait       = 2 * time.Minute
	pauseBetweenTries = time.Second
)

func doctorCommand() *command {
	return &command{
		id: cmdDoctor, name: "doctor", arguments: "[flags] [TARGET...]", timeout: examinationLimit, run: runDoctor,
		summary: "Say whether this node really works, and if not, why",
		details: "It tests gossip, the servers' RPC port and its TLS, Raft, the catalog and DNS, and never joins. " +
			"It needs no targets, and says why an agent that does not run can't start. " +
			"It exits 0 unless a finding is an error: then 1, or 69 if the agent's API is closed, or 77 if it denies " +
			"everything.",
		examples: []example{
			{"Find out why this node does not work", "consul-join doctor"},
			{"Examine this server's links to other datacenters", "consul-join doctor --wan"},
			{"Hold a pipeline until this node works", "consul-join doctor --wait"},
			{"As a check for Nagios or Icinga", "consul-join doctor --format nagios --mute dns_denied"},
			{"See every check, and not only the problems", "consul-join doctor --verbose"},
		},
	}
}

func runDoctor(in *invocation) int {
	if in.untilHealthy && in.origins["timeout"] == "" {
		in.timeout = defaultWait
	}
	ctx, stopListening := untilSignal(in.timeout)
	defer stopListening()
	examine := in.examine
	if in.untilHealthy {
		examine = in.examineUntilHealthy
	}
	diagnosis, s, err := examine(ctx)
	if caught := stopListening(); caught != 0 {
		return in.interrupted(caught, "examination")
	}
	switch {
	case err != nil:
		return in.fail(err)
	case in.nagios():
		return in.printNagios(diagnosis)
	case in.format == formatPrometheus:
		in.stdout.write(doctorMetrics(diagnosis, time.Now()))
		return 0 // or a script that moves the file into place on success would keep the last healthy one
	}
	in.printDiagnosis(diagnosis, s)
	return diagnosis.ExitCode()
}

func (in *invocation) examine(ctx context.Context) (join.Diagnosis, *setup, error) {
	s, err := in.newSetup(ctx)
	if err != nil {
		return join.Diagnosis{}, nil, err
	}
	defer s.client.Close()
	s.warnings = append(s.profile.Lost(), s.warnings...)
	s.config.Gone = in.gone
	joiner, err := join.NewContext(ctx, s.config)
	if err != nil {
		return join.Diagnosis{}, nil, err
	}
	d := joiner.Doctor(ctx)
	if d.Reason == join.ReasonUsage || d.Reason == join.ReasonBug {
		return d, s, &join.Error{Reason: d.Reason, Message: d.Findings[0].Message, Hint: d.Findings[0].Fix}
	}
	return d.Muting(in.muted...), s, nil
}

// examineUntilHealthy finds the agent anew for each try, since it may start meanwhile.
func (in *invocation) examineUntilHealthy(ctx context.Context) (d join.Diagnosis, s *setup, err error) {
	began := time.Now()
	end, ends := ctx.Deadline()
	defer in.stderr.clearLive()
	for {
		try, cancel := context.WithTimeout(ctx, examinationLimit)
		next, nextSetup, err := in.examine(try)
		cancel()
		// A try that the deadline cut short has skipped what failed before, and would pass for healthy.
		if cutShort := ends && time.Until(end) < pauseBetweenTries/2; s == nil || !cutShort {
			d, s = next, nextSetup
			if err != nil {
				return d, s, err
			}
		}
		d.ElapsedSeconds = time.Since(began).Round(time.Millisecond).Seconds()
		if d.Healthy {
			return d, s, nil
		}
		gravest := slices.IndexFunc(d.Findings, func(f join.Finding) bool { return !f.Muted })
		if gravest >= 0 && in.stderr.width > 0 && !in.quiet {
			f := d.Findings[gravest]
			in.stderr.showLive(fmt.Sprintf("%s: %s: %s", roughly(d.ElapsedSeconds), f.Code, f.Message))
		}
		if !sleep(ctx, pauseBetweenTries) {
			return d, s, nil
		}
	}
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
	in.printWarnings(s.warnings)
	out := in.stdout
	switch {
	case in.quiet:
		out = in.stderr
	case in.verbose:
		printFound(out, s.profile)
		printSettings(out, s.settings)
		printChecks(out, d.Checks)
		out.line("", "")
	}
	printFindings(out, d.Findings)
	printLog(out, d.Log)
	if !in.quiet && !in.verbose {
		printUnchecked(out, d)
	}
	// No finding, since it is often meant; but doctor finds the API where other programs don't.
	usual := &url.URL{Scheme: "http", Host: "127.0.0.1:8500"}
	if a := s.profile; !in.quiet && in.client.Address == "" && a.API.Address != "" &&
		!a.Serves(context.Background(), usual) {
		out.paragraph(bold, "note:", "  ", fmt.Sprintf("this agent's API is at %s, not at the usual %s, "+
			"so other programs need CONSUL_HTTP_ADDR", a.API.Address, usual.Host))
	}
	shade := green
	if !d.Healthy {
		shade = red
	} else if len(d.Unchecked) > 0 {
		shade = yellow
	}
	word, summary := verdictOf(d)
	out.paragraph(shade, word+":", "  ", summary)
}

func printLog(out *stream, log *join.AgentLog) {
	if log == nil {
		return
	}
	out.line(out.paint(bold, "the agent's last errors,"), "from "+log.Source+":")
	for _, line := range log.Lines {
		out.line("", "  "+line)
	}
	out.line("", "")
}

// printUnchecked shows the skipped checks that leave the verdict in doubt. After an error none does.
func printUnchecked(out *stream, d join.Diagnosis) {
	if !d.Healthy || len(d.Unchecked) == 0 {
		return
	}
	isSettled := func(check join.Check) bool { return check.Result != join.CheckSkipped || check.Moot }
	printChecks(out, slices.DeleteFunc(slices.Clone(d.Checks), isSettled))
	out.line("", "")
}

func verdictOf(d join.Diagnosis) (word, summary string) {
	switch {
	case !d.Healthy:
		return "unhealthy", d.Message
	case len(d.Unchecked) > 0:
		return "not fully checked", d.Message + "; unchecked: " + strings.Join(d.Unchecked, ", ")
	}
	return "healthy", d.Message
}
