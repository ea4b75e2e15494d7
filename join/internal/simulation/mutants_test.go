package simulation

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var runMutants = flag.Bool("mutants", false, "break the rule in several ways, and expect the simulation to notice each")

// mutant is one fault, put into whichever source file under join/ holds its text.
type mutant struct {
	name       string
	caughtBy   property
	text, with string
}

var mutants = []mutant{
	{
		"explain joins", readsNeverJoin,
		"r.play(ctx, rule.DecideThoroughly)", "r.play(ctx, func(f *rule.Facts, p rule.Pace) rule.Decision { p.MayJoin = true; return rule.DecideThoroughly(f, p) })",
	},
	{
		"check passes on any match, without a leader", checkPredictsEnsure,
		"if p.HasLeader() && p.hasMatch(t) &&", "if (p.HasLeader() || !p.WillRetry) && p.hasMatch(t) &&",
	},
	{
		"being a target is enough", aloneIsNoSuccess,
		"case t.Self > 0 && (f.HasLeader() || len(f.Members.Servers) > 0),", "case t.Self > 0,",
	},
	{
		"only a leader makes a side established", neverMerges,
		"case f.established() && !f.AllowMerge && f.isForeign(s):", "case f.HasLeader() && !f.AllowMerge && f.isForeign(s):",
	},
	{
		"an unreadable pool is always joinable", neverMerges,
		"case joinedBefore || f.AllowMerge ||", "case true || f.AllowMerge ||",
	},
	{
		"a name is resolved only until it first answers", watchersHeal,
		"case state.underWay:\n", "case state.underWay || len(state.lastGood.Endpoints) > 0:\n",
	},
	{
		"a join ignores the deadline", endsByDeadline,
		"joinCtx, cancel := context.WithTimeout(ctx, limit)", "joinCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)",
	},
}

// Without -mutants, this checks only that each mutant still fits the source.
func TestMutants(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			overlay := m.overlay(t)
			if !*runMutants {
				return
			}
			t.Parallel()
			output, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-count=1", "-cpu=1",
				"-run=^TestSimulation$", ".", fmt.Sprint("-property=", int(m.caughtBy))).CombinedOutput()
			caught := regexp.MustCompile(fmt.Sprintf(`seed (\d+) breaks property %d .*`, m.caughtBy)).FindStringSubmatch(string(output))
			if err == nil || caught == nil {
				t.Fatalf("property %d did not catch it:\n%s", m.caughtBy, output)
			}
			t.Log(caught[0])
			seed, _ := strconv.ParseUint(caught[1], 10, 64) // it is digits
			if violation := simulate(t, seed).violation; violation != "" {
				t.Errorf("that proves nothing, since the real rule fails there too: %s", violation)
			}
		})
	}
}

// overlay writes the broken file, and returns the argument for go's -overlay.
func (m mutant) overlay(t *testing.T) string {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root, err := filepath.Abs(filepath.Join("..", ".."))
	must(err)
	var holders []string
	var source []byte
	must(filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := os.ReadFile(path)
		for range strings.Count(string(text), m.text) {
			holders, source = append(holders, path), text
		}
		return err
	}))
	if len(holders) != 1 {
		t.Fatalf("%q stands in %v, not once: bring the mutant up to date", m.text, holders)
	}

	dir := t.TempDir()
	broken, overlay := filepath.Join(dir, "broken.go"), filepath.Join(dir, "overlay.json")
	must(os.WriteFile(broken, []byte(strings.Replace(string(source), m.text, m.with, 1)), 0o600))
	text, err := json.Marshal(map[string]map[string]string{"Replace": {holders[0]: broken}})
	must(err)
	must(os.WriteFile(overlay, text, 0o600))
	return overlay
}
