package deploytest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// ReadFile is a file's text. Reading a file also keeps `go test` from replaying
// a cached pass after it has changed, which it does if only a tool reads it.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	Must(t, err)
	return string(text)
}

var codeBlock = regexp.MustCompile("(?ms)^```\\w*\n(.*?)^```$")

// Example is the one code block in docs/PAGE that holds the given text.
func Example(t testing.TB, page, holding string) string {
	t.Helper()
	var found []string
	for _, block := range codeBlock.FindAllStringSubmatch(ReadFile(t, filepath.Join(repo, "docs", page)), -1) {
		if strings.Contains(block[1], holding) {
			found = append(found, block[1])
		}
	}
	if len(found) != 1 {
		t.Fatalf("%d code blocks in docs/%s hold %q, want 1", len(found), page, holding)
	}
	return found[0]
}

// YAML decodes each document in text, by T's JSON field names. It borrows the
// parser of Ruby, which Puppet needs anyway.
func YAML[T any](t testing.TB, text string) []T {
	t.Helper()
	cmd := exec.Command(Tool(t, "ruby"), "-ryaml", "-rjson", "-e", "puts YAML.load_stream(STDIN.read).to_json")
	cmd.Stdin = strings.NewReader(text)
	out, err := output(cmd)
	Must(t, err)
	var documents []T
	Must(t, json.Unmarshal([]byte(out), &documents))
	return documents
}
