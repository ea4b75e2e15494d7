package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/internal/ownchild"
	"github.com/consul-join/consul-join/join/report"
)

const validateLimit = 2 * time.Second

// Validate has the agent's own binary judge its files, as the agent's user. It gives nothing where that can't be done.
func (p *Profile) Validate(ctx context.Context) []report.Finding {
	faults, _ := p.validate(ctx, validateLimit)
	return faults
}

func (p *Profile) validate(ctx context.Context, limit time.Duration) (faults []report.Finding, validated bool) {
	hasFlag := func(names ...string) bool {
		return slices.ContainsFunc(p.args, func(arg string) bool {
			name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
			return slices.Contains(names, name)
		})
	}
	if p.found == nil || len(p.config.Files) == 0 || len(p.Unread) > 0 || hasFlag("dev", "config-format") {
		return nil, false
	}
	// consul validate takes no flags, so one more file stands in for them.
	flags := p.config.FlagsAsFile()
	flags["server"] = p.Server
	if dir := p.DataDir; dir != "" || p.Coverage != Complete {
		flags["data_dir"] = cmp.Or(dir, os.TempDir())
	}
	if p.picksAddress() || hasFlag("bind", "advertise", "hcl") {
		flags["bind_addr"] = "127.0.0.1"
	}
	standIn, err := os.CreateTemp("", "flags-*.json")
	if err != nil {
		return nil, false
	}
	defer func() { _ = os.Remove(standIn.Name()) }()
	if errors.Join(json.NewEncoder(standIn).Encode(flags), standIn.Chmod(0o644), standIn.Close()) != nil {
		return nil, false
	}

	said := p.consul(ctx, limit, slices.Concat([]string{"validate"}, p.config.Files, []string{standIn.Name()})...)
	_, complaint, failed := strings.Cut(said, "Config validation failed: ")
	if crash := strings.Index(said, "panic: "); !failed && crash >= 0 {
		complaint, _, _ = strings.Cut(said[crash:], " goroutine ")
	}
	if complaint == "" {
		return nil, strings.Contains(said, "Configuration is valid")
	}
	return obstacle("correct that setting in the agent's files", "consul validate rejects the agent's files%s: %s",
		p.unlessAFlag(), p.quote(complaint)), true
}

func (p *Profile) isVersion(ctx context.Context, minor string) bool {
	return strings.HasPrefix(p.consul(ctx, validateLimit, "version"), "Consul v"+minor+".")
}

// consul runs the agent's binary as the agent's user, and gives its words on one line.
func (p *Profile) consul(ctx context.Context, limit time.Duration, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	user, binary := p.user(), p.Binary
	if p.Owner == nil || p.wrapped && user.UID == 0 {
		binary = "" // the agent's real user is not known, and may be the one who can replace it
	}
	//nolint:gosec // run as the user who chose it
	cmd := exec.CommandContext(ctx, cmp.Or(binary, "consul"), args...)
	// The agent may have its intro token in its environment, and validate asks only that there is one.
	cmd.Dir, cmd.Env = p.dir, []string{"PATH=" + os.Getenv("PATH"), "CONSUL_INTRO_TOKEN=unseen"}
	if !runAs(cmd, user) {
		return ""
	}
	return strings.Join(strings.Fields(output(cmd)), " ")
}

// output gives the start of what a program prints, and nothing if it can't be run.
func output(cmd *exec.Cmd) string {
	var printed bounded
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &printed, &printed, time.Second/10
	_ = ownchild.Run(cmd) // its words say more
	return string(printed)
}

type bounded []byte

func (b *bounded) Write(text []byte) (int, error) {
	if len(*b) >= maxLogBytes {
		return 0, io.ErrShortWrite
	}
	*b = append(*b, text...)
	return len(text), nil
}
