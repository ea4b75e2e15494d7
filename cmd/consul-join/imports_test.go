package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/consul-join/consul-join/"

// pure matches the packages that only work on what they are given.
const pure = `^join/internal/(judge|rule|wording)/`

// Each row bars the matching imports from the matching files, tests aside.
var importRules = []struct{ why, files, except, imports string }{
	{"discover is the bottom layer", `^discover/`, "", `^` + module + `(join|cmd)`},
	{"finding the agent needs no part of the joining", `^join/agent/`, "", `^` + module + `join($|/internal)`},
	{"join does not know the command", `^join/`, "", `^` + module + `cmd`},
	{"the product does not ship its test tools", `^(discover|join|cmd)/`, `^join/internal/simulation/|/e2e/`, `^` + module + `testutil|^testing$`},
	{"shared plumbing knows no part of the product", `^internal/`, "", `^` + module + `(join|cmd|discover)`},
	{"the results need only the standard library", `^join/report/`, "", `\.`},
	{"the nouns need only the results and the profile", `^join/internal/cluster/`, "",
		`^` + module + `(cmd|discover|internal|join/internal)|^(golang|go\.|github\.com/[^c])`},
	{"join's parts do not know join", `^join/internal/`, "", `^` + module + `join$`},
	{"the adapters and the judge know only the nouns", `^join/internal/(wire|targets|judge)/`, "",
		`^` + module + `join/internal/([^c]|co)`},
	{"decisions know only the nouns, the judge, the rule and its words", pure, "",
		`^` + module + `(discover|join/internal/([^cjrw]|wi|ro))`},
	{"the probes decide nothing", `^join/internal/observe/`, "",
		`^` + module + `join/internal/(judge|rule|wording|checks|round)`},
	{"decisions and their words need no I/O", pure, "", `^(os|io|net|net/http|context|sync|math/rand/v2)$|^` + module + `internal|^(golang|go\.|github\.com/[^c])`},
	{"consul/api is safe only on the adapter's transport", `^(discover|join|cmd|internal)/`,
		`^join/internal/wire/consulapi/|^join/client\.go$|/e2e/`, `hashicorp/consul/api`},
	{"the Prometheus client slows the start of every command", `^(discover|join|cmd|internal)/`, "",
		`^github.com/prometheus/c`},
	{"one adapter knows memberlist", `^(discover|join|cmd)/`, `^join/internal/wire/gossip/|/e2e/`, `hashicorp/memberlist`},
	{"the libraries neither log nor take signals", `^(discover|join)/`, `^join/internal/simulation/`, `^(log|log/slog|os/signal)$`},
	{"the cloud SDKs stay in their own binary", `.`, `^cmd/consul-join-cloud/`, `go-discover`},
}

func TestImportsRunOneWay(t *testing.T) {
	const root = "../../"
	filesSeen := make([]int, len(importRules))
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".cache" {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(filepath.ToSlash(path), root)
		for i, rule := range importRules {
			if !matches(rule.files, name) || matches(rule.except, name) {
				continue
			}
			filesSeen[i]++
			for _, spec := range file.Imports {
				if imported := strings.Trim(spec.Path.Value, `"`); matches(rule.imports, imported) {
					t.Errorf("%s imports %s, but %s", name, imported, rule.why)
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for i, rule := range importRules {
		if filesSeen[i] == 0 {
			t.Errorf("no file is held to the rule that %s", rule.why)
		}
	}
}

func TestDecisionsReadNoClock(t *testing.T) {
	files, err := filepath.Glob("../../join/internal/*/*.go")
	if err != nil {
		t.Fatal(err)
	}
	files = slices.DeleteFunc(files, func(path string) bool { return !matches(pure, strings.TrimPrefix(filepath.ToSlash(path), "../../")) })
	if len(files) == 0 {
		t.Fatal("no file is held to this")
	}
	for _, path := range files {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(path, "_test.go") && matches(`\btime\.(Now|Since|Until|Sleep|After|Tick|New)`, string(source)) {
			t.Errorf("%s reads the clock", path)
		}
	}
}

func matches(pattern, text string) bool {
	return pattern != "" && regexp.MustCompile(pattern).MatchString(text)
}
