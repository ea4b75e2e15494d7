package report

import (
	"fmt"
	"os"
	"regexp"
	"testing"
)

func allMatches(t *testing.T, file, pattern string) [][]string {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1)
}

func TestEveryReasonIsInTheTableAndInTheDocs(t *testing.T) {
	declared := allMatches(t, "reason.go", `Code = "(\w+)"`)
	if len(declared) != len(reasons) {
		t.Errorf("%d reasons are declared, and %d are in the table", len(declared), len(reasons))
	}

	documented := map[Code]string{}
	for _, row := range allMatches(t, "../../docs/troubleshooting.md", "(?m)^\\| `(\\w+)` \\| (\\d+) \\| .+ \\| .+ \\|$") {
		documented[Code(row[1])] = row[2]
	}
	for reason := range reasons {
		if documented[reason] != fmt.Sprint(reason.ExitCode()) {
			t.Errorf("docs/troubleshooting.md needs a row for %s, with exit code %d, its meaning and its fix", reason, reason.ExitCode())
		}
		delete(documented, reason)
	}
	if len(documented) > 0 {
		t.Errorf("docs/troubleshooting.md has reasons that do not exist: %v", documented)
	}
}
