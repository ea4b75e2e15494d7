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
		"case t.Self > 0 && (led || len(f.Members.Servers) > 0),", "case t.Self > 0,",
	},
	{
		"only a leader makes a log held", neverMerges,
		"if f.HasLeader() || len(f.Raft.Peers) > 0 || len(f.Self.RaftPeers) > 0 {", "if f.HasLeader() {",
	},
	{
		"an unreadable pool is always joinable", neverMerges,
		"case own.log == logNone, own.log == logGone &&", "case true, own.log == logGone &&",
	},
	{
		"node IDs: a Raft peer's IP is enough", neverMerges,
		"\t\tif f.isOwnPeer(server.ID) {", "\t\tif f.isRaftPeerIP(server.Addr.Addr()) {",
	},
	{
		"node IDs: the agent's own Raft configuration is ignored", watchersHeal,
		"return peer.ID == id }", "return false }",
	},
	{
		"the event clock: every pool is new", neverMerges,
		"eventClock: look.EventClock}", "eventClock: 1}",
	},
	{
		"the event clock: this side is always new", neverMerges,
		"f.logOf(servers, f.Self.LAN.EventClock)", "f.logOf(servers, 1)",
	},
	{
		"RPC: one server's word is taken for all", neverMerges,
		"if !f.Self.IsServer() && f.RaftErr == nil && len(servers) == 1 {", "if f.RaftErr == nil {",
	},
	{
		"RPC: another Raft is not noticed", neverMerges,
		"&& f.isAnotherRaft(answer.Raft, own.peers):", "&& false:",
	},
	{
		"the catalog: being in it is enough", confirmedIsListed,
		"\tcase !c.Alive:\n", "\tcase !c.Alive:\n\t\treturn Listing{Standing: Listed}\n\tcase false:\n",
	},
	{
		"the catalog: serfHealth alone confirms", confirmedIsListed,
		"case c.ID != f.Self.ID || c.IP != f.Self.Addr.Addr():", "case false:",
	},
	{
		"the look: any entry under the name confirms", confirmedIsListed,
		"case f.listsAgent(s) && s.OwnEntry.ID == f.Self.ID:\n\t\tl.Standing", "case s.OwnEntry != nil:\n\t\tl.Standing",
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
