package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/internal/uninterruptible"
	"github.com/consul-join/consul-join/join"
)

const preflightTimeout = 5 * time.Second

func preflightCommand() *command {
	return &command{
		id: cmdPreflight, name: "preflight", arguments: "[flags] [TARGET...]", timeout: preflightTimeout, run: runPreflight,
		summary: "Before the agent starts, say whether its own joins would do harm",
		details: "It looks at the agent's retry_join and at the targets. Given no configuration, it reads " + strings.Join(usualConfigDirs, " or ") + ". " +
			"It exits 78 only for harm that it has seen, and 0 for whatever is down, slow or unreadable.",
		examples: []example{
			{"Stop a cloned host before it displaces the original", "consul-join preflight"},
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

	usualDir string
	files    consulconfig.Config
	node     *join.NodeSettings // nil without files
}

func (f *flight) warnf(format string, args ...any) {
	f.Warnings = append(f.Warnings, fmt.Sprintf(format, args...))
}

func (f *flight) joinFile() consulconfig.JoinFile {
	file := consulconfig.JoinFile{RetryJoin: f.Addresses}
	if f.files.AutoConfig {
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
		in.fail(&join.Error{Reason: join.ReasonInterrupted, Message: "a signal stopped the preflight"})
		return exitBySignal + int(caught)
	}
	in.printFlight(f)
	return f.ExitCode()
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
		f = flight{Clearance: join.Preflight(ctx, join.PreflightConfig{})}
		f.warnf("nothing was vetted, because the preflight did not finish: %v", err)
	}
	return f
}

func (in *invocation) vet(ctx context.Context, typed []discover.Target) flight {
	f := flight{Warnings: []string{}}
	config := join.PreflightConfig{
		Targets: typed, Port: in.port, GossipKeyFile: in.gossipKeyFile, AllowMerge: in.policy.AllowMerge, Resolver: in.resolver(),
	}
	config.WarnOnly = !in.readAgentFiles(ctx, &f)
	if f.files.InPartition {
		config.WarnOnly = true
		f.warnf("the agent is in an admin partition, and only the default partition's pool can be read, so no finding stops the start")
	}
	config.Node, config.Configured = f.node, configured(f.files)
	config.NoKeyringFile, config.SendsUnencrypted = f.files.NoKeyringFile, f.files.SendsUnencrypted
	config.Complete = f.node != nil && len(in.agentPaths) > 0 && !f.files.AutoConfig

	lists := map[string][]string{"retry_join": textsOf(f.files.RetryJoinLAN)}
	if len(typed) == 0 {
		lists[targetsVariable] = []string{in.getenv(targetsVariable)}
	}
	for _, name := range []string{targetsVariable, "retry_join"} {
		targets, err := discover.ParseEach(discover.Parse, lists[name]...)
		if err != nil {
			f.warnf("%v", badTargets(err, name))
		}
		config.Targets = append(config.Targets, targets...)
	}

	f.Clearance = join.Preflight(ctx, config)
	switch {
	case in.writeFile == "" || !f.Clear:
	case len(f.Addresses) == 0:
		f.warnf("%s was left as it is, since there is no address to put in it", in.writeFile)
	default:
		var err error
		if f.Changed, err = f.joinFile().Write(ctx, in.writeFile); err != nil {
			f.warnf("the addresses were not saved: %v", err)
		}
	}
	return f
}

// readAgentFiles takes all of the files or none, since any may override the rest.
func (in *invocation) readAgentFiles(ctx context.Context, f *flight) (noneFailed bool) {
	if len(in.agentPaths) == 0 {
		var passedOver []string
		f.usualDir, passedOver = in.findUsualConfig(ctx, usualConfigDirs)
		if f.Warnings = append(f.Warnings, passedOver...); len(passedOver) > 0 {
			return false
		}
	}
	paths := in.allConfigPaths()
	if len(paths) == 0 {
		return true
	}
	files, err := consulconfig.Load(ctx, paths)
	var node consulconfig.Node
	if _, onlyTheAPI := errors.AsType[*consulconfig.AddressError](err); err == nil || onlyTheAPI {
		node, err = consulconfig.LoadNode(ctx, paths)
	}
	if err != nil {
		f.warnf("Consul's configuration was not used: %v", err)
		return false
	}
	f.files, f.node = files, (*join.NodeSettings)(&node)
	return true
}

func (in *invocation) printFlight(f flight) {
	if in.json {
		in.stdout.json(f)
		return
	}
	if in.quiet && f.Clear {
		return
	}
	in.printWarnings(join.Report{Warnings: f.Warnings})
	out := in.stdout
	if in.quiet {
		out = in.stderr
	} else {
		if f.usualDir != "" {
			out.linef("using Consul's configuration in %s", f.usualDir)
		}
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
	if f.Clear {
		out.line(out.paint(green, "clear:"), f.Message)
	} else {
		out.line(out.paint(red, "refused:"), f.Message)
	}
}
