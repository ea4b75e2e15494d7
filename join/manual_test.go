package join_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

func TestTheProgramsInTheGoGuideCompile(t *testing.T) {
	page, err := os.ReadFile("../docs/go.md")
	if err != nil {
		t.Fatal(err)
	}
	programs := regexp.MustCompile("(?ms)^```go\n(.*?)^```$").FindAllSubmatch(page, -1)
	if len(programs) == 0 {
		t.Fatal("the page has no program")
	}
	for i, program := range programs {
		path := filepath.Join(t.TempDir(), "main.go")
		if err := os.WriteFile(path, program[1], 0o600); err != nil {
			t.Fatal(err)
		}
		// -export compiles, and saves the time that go build would take to link.
		if output, err := exec.CommandContext(t.Context(), "go", "list", "-export", path).CombinedOutput(); err != nil {
			t.Errorf("program %d: %v\n%s", i+1, err, output)
		}
	}
}
