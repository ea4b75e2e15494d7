package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/consul-join/consul-join/join"
)

func printPool(out *stream, pool join.PoolReport, kind join.Pool, inFull bool) {
	out.line(out.paint(bold, poolTitle(pool, kind)+":"), leadership(pool))
	if len(pool.Servers) > 0 {
		rows := [][]string{{"SERVER", "ADDRESS", "STATUS", "VERSION", "RAFT", ""}}
		for _, s := range pool.Servers {
			address := "-"
			if s.Address.IsValid() {
				address = s.Address.String()
			}
			rows = append(rows, []string{s.Name, address, s.Status, cmp.Or(s.Version, "-"), raftRole(s), ownWord(s, pool)})
		}
		printTable(out, "  ", rows)
	}

	row := func(name, value string) { out.linef("  %-9s %s", name, value) }
	row("members", memberCounts(pool.Members))
	if len(pool.Failed) > 0 {
		row("failed", fewOf(pool.Failed, inFull))
	}
	row("versions", fewOf(versionSpread(pool.Versions), inFull))
	if via := spaced(pool.Via); via != "" {
		row("via", fewOf(strings.Fields(via), inFull))
	} else {
		row("via", "no target; found at the address of a server that another pool has lost")
	}
	if pool.Reach != nil {
		row("pings", pingCounts(pool.Reach))
		printSilent(out, pool.Reach.Silent, inFull)
		printPaths(out, pool.Reach.Paths)
	}
}

func poolTitle(pool join.PoolReport, kind join.Pool) string {
	title := cmp.Or(pool.Datacenter, "no datacenter")
	if kind == join.WAN {
		return "WAN of " + title
	}
	return title
}

func leadership(pool join.PoolReport) string {
	switch {
	case len(pool.Leaders) > 0:
		return "led by " + strings.Join(pool.Leaders, " and ")
	case !slices.ContainsFunc(pool.Servers, isAlive):
		return "no alive server"
	case !slices.ContainsFunc(pool.Servers, toldOfRaft):
		return "leader unknown"
	}
	return "no leader"
}

func isAlive(s join.ServerReport) bool    { return s.Status == "alive" }
func toldOfRaft(s join.ServerReport) bool { return isAlive(s) && s.RPCProblem == "" }

func raftRole(s join.ServerReport) string {
	switch {
	case s.Leader:
		return "leader"
	case s.RaftPeer == nil:
		return "unknown"
	case *s.RaftPeer:
		return "peer"
	}
	return "not a peer"
}

// ownWord has what a server said of Raft, where the rest of its row does not imply it.
func ownWord(s join.ServerReport, pool join.PoolReport) string {
	leaders := slices.DeleteFunc(slices.Clone(pool.Servers), func(l join.ServerReport) bool { return !l.Leader || l.Datacenter != s.Datacenter })
	switch {
	case s.RPCProblem != "":
		return "could not be asked about Raft: " + s.RPCProblem
	case !isAlive(s) || s.Leader:
		return ""
	case s.Follows == "" && len(leaders) > 0:
		return "knows no leader"
	case s.Follows != "" && (len(leaders) != 1 || leaders[0].Name != s.Follows):
		return "follows " + s.Follows
	}
	return ""
}

func memberCounts(n join.MemberCounts) string {
	counts := fmt.Sprintf("%d alive, %d failed", n.Alive, n.Failed)
	if n.Left > 0 {
		counts += fmt.Sprintf(", %d left", n.Left)
	}
	return counts
}

// versionSpread puts the most common first.
func versionSpread(counts map[string]int) []string {
	versions := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, version := range versions {
		versions[i] = fmt.Sprintf("%s (%d)", version, counts[version])
	}
	return versions
}

func fewOf(items []string, inFull bool) string {
	if hidden := len(items) - addressesShown; hidden > 0 && !inFull {
		return fmt.Sprintf("%s, and %d more, which --verbose lists", strings.Join(items[:addressesShown], ", "), hidden)
	}
	return strings.Join(items, ", ")
}

func pingCounts(reach *join.ReachReport) string {
	counts := fmt.Sprintf("%d answered, %d silent", reach.Answered, len(reach.Silent))
	if reach.Untried > 0 {
		counts += fmt.Sprintf(", %d not tried", reach.Untried)
	}
	return counts
}

func printSilent(out *stream, silent []join.SilentMemberReport, inFull bool) {
	const most = 100
	var rows [][]string
	for _, member := range silent {
		if inFull || len(rows) < most {
			rows = append(rows, []string{member.Name, member.Address.String(), member.Detail})
		}
	}
	printTable(out, "    ", rows)
	if hidden := len(silent) - len(rows); hidden > 0 {
		out.linef("    and %d more, which --verbose lists", hidden)
	}
}

// printPaths numbers the servers, since their names would make the matrix too wide.
func printPaths(out *stream, paths []join.PathReport) {
	if len(paths) == 0 {
		return
	}
	marks := map[join.PathState]string{join.PathOK: "ok", join.PathLost: "LOST", join.PathFailed: "FAILED", join.PathUntried: "?"}
	rows := [][]string{{"FROM \\ TO"}}
	others := 1 // each server has a path to every other, in their order
	for others*(others+1) < len(paths) {
		others++
	}
	for own := range slices.Chunk(paths, others) {
		number := len(rows)
		cells := []string{fmt.Sprintf("%d %s", number, own[0].From)}
		for _, path := range own {
			cells = append(cells, marks[path.State])
		}
		rows[0] = append(rows[0], strconv.Itoa(number))
		rows = append(rows, slices.Insert(cells, number, "-"))
	}
	printTable(out, "  ", rows)
}

func printTable(out *stream, indent string, rows [][]string) {
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		for _, cell := range cells {
			fmt.Fprint(columns, escape(cell), "\t") // here, or a tab in a name would make a column
		}
		fmt.Fprintln(columns)
	}
	_ = columns.Flush() // into memory
	for line := range strings.Lines(table.String()) {
		out.line("", indent+strings.TrimRight(line, " \n"))
	}
}
