package join_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/report"
)

var update = flag.Bool("update", false, "write the table of codes into docs/troubleshooting.md")

func TestEveryCodeHasOneWholeRow(t *testing.T) {
	seen := map[join.Code]bool{}
	for _, row := range join.Codes() {
		isFindingOrReason := row.Severity != "" || row.Kind != report.NoReason
		if seen[row.Code] || !isFindingOrReason || row.Causes == "" || (row.Fix == "") != (row.Kind == report.Success) {
			t.Errorf("%+v is a second row, or is not whole", row)
		}
		seen[row.Code] = true
	}
	source, err := os.ReadFile("report/reason.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, declared := range regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(string(source), -1) {
		if report.KindOf(join.Code(declared[1])) == report.NoReason {
			t.Errorf("the reason %s has no row with a kind", declared[1])
		}
	}
}

// In a circle, each finding would hide the next, and none be left.
func TestNoCodeHidesItsOwnCause(t *testing.T) {
	var follow func(path []join.Code)
	follow = func(path []join.Code) {
		row := report.Describe(path[len(path)-1])
		for _, cause := range slices.Concat(row.HiddenBy, row.HiddenBySame) {
			if slices.Contains(path, cause) {
				t.Fatalf("%v is hidden by %s", path, cause)
			}
			follow(append(path, cause))
		}
	}
	for _, row := range join.Codes() {
		follow([]join.Code{row.Code})
	}
}

func TestTheManualHasTheTable(t *testing.T) {
	const path, head = "../docs/troubleshooting.md", "| Code | Exit | As a finding | Causes | Fix |\n"
	var table strings.Builder
	table.WriteString(head + "|---|---|---|---|---|\n")
	for _, row := range join.Codes() {
		var exit, fix string
		if row.Kind != report.NoReason {
			exit = fmt.Sprint(row.Code.ExitCode())
		}
		if row.Fix != "" {
			fix = strings.ToUpper(row.Fix[:1]) + strings.TrimSuffix(row.Fix[1:], ".") + "."
		}
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s | %s |\n", row.Code, exit, row.Severity, row.Causes, fix)
	}
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	found := regexp.MustCompile(regexp.QuoteMeta(head) + `(\|.*\n)*`).FindString(string(page))
	switch {
	case found == table.String():
	case *update && found != "":
		if err := os.WriteFile(path, []byte(strings.Replace(string(page), found, table.String(), 1)), 0o600); err != nil {
			t.Fatal(err)
		}
	default:
		t.Error("docs/troubleshooting.md differs from the table; run go test ./join -run TheManual -update")
	}
}
