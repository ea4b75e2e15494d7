package simulation

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var runMutants = flag.Bool("mutants", false, "break the rule in several ways, and expect the simulation to notice each")

// mutant is one fault, put into a copy of a file of package join.
type mutant struct {
	name       string
	caughtBy   property
	file       string
	text, with string
}

var mutants = []mutant{
	{
		"explain joins", readsNeverJoin, "round.go",
		"!r.purpose.mayJoin() ||", "r.purpose == checking ||",
	},
	{
		"check passes on any match, without a leader", checkPredictsEnsure, "rule.go",
		"if o.hasLeader() && o.hasMatch(t) &&", "if (o.hasLeader() || !o.willRetry) && o.hasMatch(t) &&",
	},
	{
		"being a target is enough", aloneIsNoSuccess, "rule.go",
		"case t.self > 0 && (o.hasLeader() || len(o.roster.servers) > 0),", "case t.self > 0,",
	},
	{
		"only a leader makes a side established", neverMerges, "rule_address.go",
		"case o.established() && !o.AllowMerge && o.isForeign(s):", "case o.hasLeader() && !o.AllowMerge && o.isForeign(s):",
	},
	{
		"an unreadable pool is always joinable", neverMerges, "rule_address.go",
		"case joinedBefore || o.AllowMerge ||", "case true || o.AllowMerge ||",
	},
	{
		"a name is resolved only until it first answers", watchersHeal, "lookups.go",
		"case state.underWay:\n", "case state.underWay || len(state.lastGood.Endpoints) > 0:\n",
	},
	{
		"a join ignores the deadline", endsByDeadline, "round_join.go",
		"context.WithTimeout(ctx, limit)", "context.WithTimeout(context.WithoutCancel(ctx), limit)",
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
	original, err := filepath.Abs(filepath.Join("..", "..", m.file))
	must(err)
	source, err := os.ReadFile(original)
	must(err)
	if n := strings.Count(string(source), m.text); n != 1 {
		t.Fatalf("join/%s holds %q %d times, not once: bring the mutant up to date", m.file, m.text, n)
	}

	dir := t.TempDir()
	broken, overlay := filepath.Join(dir, m.file), filepath.Join(dir, "overlay.json")
	must(os.WriteFile(broken, []byte(strings.Replace(string(source), m.text, m.with, 1)), 0o600))
	text, err := json.Marshal(map[string]map[string]string{"Replace": {original: broken}})
	must(err)
	must(os.WriteFile(overlay, text, 0o600))
	return overlay
}
