package judge_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/preflight"
	"github.com/consul-join/consul-join/join/internal/round"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

var update = flag.Bool("update", false, "write the commands' answers into testdata")

// TestWorlds runs the real commands in each world of testdata, whose README has the format.
func TestWorlds(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("there are no worlds")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		worlds := strings.Split(string(text), "\n== ")
		for i, want := range worlds[1:] {
			title, _, _ := strings.Cut(want, "\n")
			t.Run(title, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { worlds[i+1] = play(t, want) })
				if got := worlds[i+1]; got != want && !*update {
					t.Errorf("%s has:\n%s\nThe commands say:\n%s", file, want, got)
				}
			})
		}
		if *update {
			if err := os.WriteFile(file, []byte(strings.Join(worlds, "\n== ")), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// play gives a world's text back, with the answer of each command after its colon.
func play(t *testing.T, text string) string {
	lines := strings.Split(text, "\n")
	var setUp []string
	var asking []string
	for i, line := range lines[1:] {
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || strings.HasPrefix(line, "#"):
		case words[0] == "on":
			asking = words[1:]
		case strings.HasSuffix(words[0], ":") && len(asking) > 0:
			answer := build(t, setUp).ask(t, strings.TrimSuffix(words[0], ":"), asking[0], asking[1:])
			lines[i+1] = fmt.Sprintf("  %-10s %s", words[0], answer)
		default:
			setUp = append(setUp, line)
		}
	}
	return strings.Join(lines, "\n")
}

func (w *world) ask(t *testing.T, command, label string, arguments []string) string {
	n := w.node(t, label)
	var targets []string
	var chosen policy.Policy
	for _, argument := range arguments {
		switch argument {
		case "--follow=any":
			chosen.Follow = policy.FollowAny
		case "--allow-merge":
			chosen.AllowMerge = true
		default:
			targets = append(targets, w.node(t, argument).agent.IP().String())
		}
	}
	config, start := n.agent.JoinConfig(targets...), n.agent.PreflightConfig()
	if config.Policy = chosen; n.has("keyless") {
		config.Profile.Gossip.Key, start.Profile.Gossip.Key, start.Profile.Coverage = "", "", agent.AllFiles
	}
	start.AllowMerge, start.Targets = chosen.AllowMerge, config.Targets
	if n.has("no-node-id") {
		start.Profile.ID = ""
	}
	if n.has("bind-all") {
		start.Profile.Bind = netip.IPv4Unspecified()
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	joiner, err := round.New(ctx, config)
	if err != nil {
		t.Fatal(err)
	}

	switch command {
	case "check":
		result := joiner.Check(ctx)
		if result.Reason == report.CodeJoinNeeded {
			return "join " + w.joinable(joiner.Explain(ctx))
		}
		return string(result.Reason)
	case "ensure":
		var joined []netip.AddrPort
		config.RetryMax, config.OnRound = 1, func(r report.Report) {
			for _, attempt := range r.Joins {
				joined = append(joined, attempt.Address)
			}
		}
		joiner, _ = round.New(ctx, config) // it passed above
		if joiner.Ensure(ctx); len(joined) == 0 {
			return "joins nothing"
		}
		return "joins " + w.labelsAt(joined)
	case "doctor":
		return codes(joiner.Doctor(ctx, n.agent).Findings)
	case "survey":
		result := checks.Survey(ctx, checks.SurveyConfig{Config: config.ForChecks(), Agent: config.Agent})
		return cluster.Count(len(result.Pools), "pool", "pools") + ", " + codes(result.Findings)
	case "run":
		start.Targets, start.Offered, start.Starting = nil, start.Targets, true
	case "preflight":
	default:
		t.Fatalf("there is no command %s", command)
	}
	return w.describe(preflight.Run(ctx, start, n.agent))
}

func (w *world) joinable(result report.Report) string {
	var addrs []netip.AddrPort
	for _, target := range result.Targets {
		for _, a := range target.Addresses {
			if a.State == report.StateJoinable {
				addrs = append(addrs, a.Address)
			}
		}
	}
	return w.labelsAt(addrs)
}

func (w *world) describe(c report.Clearance) string {
	if !c.Clear {
		return "refuses, " + codes(c.Findings)
	}
	words := fmt.Sprintf("starts, vetted %d of %d, %s", c.Vetted, c.Dials, codes(c.Findings))
	if len(c.Addresses) > 0 {
		words += ", writes " + w.labelsAt(c.Addresses)
	}
	return words
}

// codes puts a warning in brackets, and marks advice that would destroy data.
func codes(findings []report.Finding) string {
	var words []string
	for _, f := range findings {
		word := string(f.Code)
		if strings.Contains(fmt.Sprint(f.Fix, f.Steps), "their data directories") {
			word += "+wipe"
		}
		if f.Severity != report.SeverityError {
			word = "(" + word + ")"
		}
		words = append(words, word)
	}
	return cmp.Or(strings.Join(slices.Compact(words), " "), "no finding")
}
