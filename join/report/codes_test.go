package report

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the table of codes into docs/troubleshooting.md")

func TestEveryCodeAndReasonHasOneRow(t *testing.T) {
	var declared, rows []Code
	for _, file := range []string{"finding.go", "reason.go"} {
		for _, match := range allMatches(t, file, `Code = "(\w+)"`) {
			declared = append(declared, Code(match[1]))
		}
	}
	for _, row := range codes {
		rows = append(rows, row.Code)
	}
	slices.Sort(declared)
	if slices.Sort(rows); !slices.Equal(slices.Compact(declared), rows) {
		t.Errorf("declared:\n%v\nin the table:\n%v", declared, rows)
	}
}

// In a circle, each finding would hide the next, and none be left.
func TestNoCodeHidesItsOwnCause(t *testing.T) {
	var follow func(path []Code)
	follow = func(path []Code) {
		row := Describe(path[len(path)-1])
		for _, cause := range slices.Concat(row.HiddenBy, row.HiddenBySame) {
			if slices.Contains(path, cause) {
				t.Fatalf("%v is hidden by %s", path, cause)
			}
			follow(append(path, cause))
		}
	}
	for _, row := range codes {
		follow([]Code{row.Code})
	}
}

func TestTheManualHasTheTable(t *testing.T) {
	const path, head = "../../docs/troubleshooting.md", "| Code | Exit | As a finding | Causes | Fix |\n"
	var table strings.Builder
	table.WriteString(head + "|---|---|---|---|---|\n")
	for _, row := range codes {
		var exit string
		if _, isReason := reasons[row.Code]; isReason {
			exit = fmt.Sprint(row.Code.ExitCode())
		}
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s | %s |\n", row.Code, exit, row.Severity, row.Causes, row.Fix)
	}
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	switch found := regexp.MustCompile(regexp.QuoteMeta(head) + `(\|.*\n)*`).FindString(string(page)); {
	case found == table.String():
	case *update && found != "":
		if err := os.WriteFile(path, []byte(strings.Replace(string(page), found, table.String(), 1)), 0o600); err != nil {
			t.Fatal(err)
		}
	default:
		t.Error("docs/troubleshooting.md differs from the table; run go test ./join/internal/cluster -update")
	}
}
