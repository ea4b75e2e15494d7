package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/internal/filestate"
	"github.com/consul-join/consul-join/internal/uninterruptible"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/agent"
)

const preflightTimeout = 5 * time.Second

func preflightCommand() *command {
	return &command{
		id: cmdPreflight, name: "preflight", arguments: "[flags] [TARGET...] [-- PROGRAM ARG...]",
		timeout: preflightTimeout, run: runPreflight,
		summary: "Before the agent starts, say whether its own joins would do harm",
		details: "It looks at the targets, and at all that the agent will dial by itself. " +
			"With a program, it reads the agent's flags from that, and then becomes it. " +
			"It exits 78 only for harm that it has seen, and 0 for whatever is down, slow or unreadable.",
		examples: []example{
			{"Stop a cloned host before it displaces the original", "consul-join preflight"},
			{"Vet a start, and make it", "consul-join preflight -- consul agent -config-dir /etc/consul.d"},
			{"Give an auto_encrypt client the servers behind an SRV name", "consul-join preflight --write /etc/consul.d/join.hcl _gossip._tcp.example.com"},
		},
	}
}

func parseJoinFileName(name string) (string, error) {
	if ext := filepath.Ext(name); name != "" && ext != ".hcl" && ext != ".json" {
		return "", errors.New("give a name that ends in .hcl or .json, or Consul will not read it")
	}
	return name, nil
}

// flight is what came of a preflight.
type flight struct {
	join.Clearance
	// Changed is set where --write replaced its file.
	Changed  bool     `json:"changed"`
	Warnings []string `json:"warnings"`

	profile *agent.Profile
}

func (f *flight) warnf(format string, args ...any) {
	f.Warnings = append(f.Warnings, fmt.Sprintf(format, args...))
}

func (f *flight) joinFile() agent.JoinFile {
	file := agent.JoinFile{RetryJoin: f.Addresses}
	if f.profile.AutoConfig {
		file.AutoConfig = f.RPCAddresses
	}
	return file
}

func runPreflight(in *invocation) int {
	typed, err := discover.Parse(slices.Concat(in.operands, in.targetText)...)
	if err != nil {
		return in.fail(badTargets(err, ""))
	}
	ctx, stopListening := untilSignal()
	defer stopListening()
	f := in.fly(ctx, in.timeout, typed)
	if caught := stopListening(); caught != 0 {
		return in.interrupted(caught, "preflight")
	}
	in.printFlight(f)
	if !f.Clear || in.program == nil {
		return f.ExitCode()
	}
	return in.become(f.programWithServers(in))
}

// fly can't fail, and ends in time even on a dead mount: a boot waits for it.
func (in *invocation) fly(ctx context.Context, timeout time.Duration, typed []discover.Target) flight {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout-timeout/20)
		defer cancel()
	}
	own := *in // work that is abandoned must share nothing
	f, err := uninterruptible.Do(ctx, "preflight", func() (f flight, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = bug(cause)
			}
		}()
		return own.vet(ctx, typed), nil
	})
	if err != nil {
		f = flight{Clearance: join.Preflight(ctx, join.PreflightConfig{Profile: &agent.Profile{}}), profile: &agent.Profile{}}
		f.warnf("nothing was vetted, because the preflight did not finish: %v", err)
	}
	return f
}

func (in *invocation) vet(ctx context.Context, typed []discover.Target) flight {
	f := flight{Warnings: []string{}}
	in.readAgent(ctx, &f)
	config := join.PreflightConfig{
		Profile: f.profile, Port: in.port, GossipKeyFile: in.gossipKeyFile, Resolver: in.resolver(),
		AllowMerge: in.policy.AllowMerge, Starting: in.program != nil || f.profile.Starting,
		Rewrites: filestate.Same(in.writeFile, f.profile.JoinFile),
	}

	var err error
	if len(typed) == 0 {
		if typed, err = discover.ParseEach(discover.Parse, in.getenv(targetsVariable)); err != nil {
			f.warnf("%v", badTargets(err, targetsVariable))
		}
	}
	// Consul does not dial what a watcher is to join, or what it gets only once that is vetted.
	if in.command.id == cmdRun || in.writeFile != "" || f.profile.Starting {
		config.Offered = typed
	} else {
		config.Targets = typed
	}

	if f.Clearance = join.Preflight(ctx, config); in.writeFile == "" || !f.Clear {
		return f
	}
	if len(f.Addresses) == 0 {
		f.warnf("%s was left as it is, since there is no address to put in it", in.writeFile)
	} else if f.Changed, err = f.joinFile().Write(ctx, in.writeFile); err != nil {
		f.warnf("the addresses were not saved: %v", err)
		if config.Rewrites { // the agent will dial the old ones after all
			config.Rewrites = false
			f.Clearance = join.Preflight(ctx, config)
		}
	}
	return f
}

// readAgent warns of whatever keeps the start from being vetted.
func (in *invocation) readAgent(ctx context.Context, f *flight) {
	options := in.findOptions()
	options.BeforeStart = true
	profile, err := agent.Find(ctx, options)
	if err != nil {
		f.profile = &agent.Profile{Coverage: agent.SomeFiles}
		f.warnf("Consul's configuration was not used: %v", err)
		return
	}
	f.profile = profile
	if in.command.id != cmdRun { // whose watcher has said so
		f.Warnings = append(f.Warnings, profile.Lost()...)
	}
	switch {
	case profile.Coverage == agent.SomeFiles:
	case len(profile.Rivals) > 0:
		f.warnf("%s; name the configuration with --config-dir", severalAgents(profile))
	case profile.Coverage == agent.NoFiles:
		f.warnf("no agent, consul.service or configuration was found; add -- consul agent FLAGS, or --config-dir")
	case profile.InPartition:
		f.warnf("the agent is in an admin partition, and only the default partition's pool can be read, " +
			"so no finding stops the start")
	case profile.RetryJoin.Err != nil:
		f.warnf("%v", badTargets(profile.RetryJoin.Err, "retry_join"))
	}
}

func (in *invocation) printFlight(f flight) {
	if in.json {
		in.stdout.json(f)
		return
	}
	if in.quiet && f.Clear {
		return
	}
	in.printWarnings(f.Warnings)
	out := in.stdout
	if in.quiet || in.program != nil {
		out = in.stderr // standard output is the program's
	}
	if !in.quiet {
		printFound(out, f.profile)
		printChecks(out, f.Checks)
	}
	for _, finding := range f.Findings {
		printFinding(out, finding)
	}
	if f.Changed {
		out.linef("wrote %s to %s", spaced(f.Addresses), in.writeFile)
	} else if in.verbose && len(f.Addresses) > 0 {
		out.linef("fit to join: %s", spaced(f.Addresses))
	}
	switch {
	case !f.Clear:
		out.line(out.paint(red, "refused:"), f.Message)
	case f.Vetted == 0 || f.Unvetted != "":
		out.line(out.paint(yellow, "not vetted:"), f.Message)
	default:
		out.line(out.paint(green, "clear:"), f.Message)
	}
}
