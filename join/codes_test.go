package join_test

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/report"
)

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
