package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/consul-join/consul-join/"

// Each row bars the matching imports from the matching files, tests aside.
var importRules = []struct{ why, files, except, imports string }{
	{"discover is the bottom layer", `^discover/`, "", `^` + module + `(join|cmd)`},
	{"join does not know the command", `^join/`, "", `^` + module + `cmd`},
	{"the product does not ship its test tools", `^(discover|join|cmd)/`, `^join/internal/simulation/|/e2e/`, `^` + module + `testutil|^testing$`},
	{"the rule does no I/O", `^join/rule`, "", `^(os|io|net|net/http|context|sync|math/rand/v2)$|\.`},
	{"one adapter knows consul/api", `^(discover|join|cmd)/`, `^join/client\.go$|/e2e/`, `hashicorp/consul/api`},
	{"one adapter knows memberlist", `^(discover|join|cmd)/`, `^join/memberlist\.go$|/e2e/`, `hashicorp/memberlist`},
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

func matches(pattern, text string) bool {
	return pattern != "" && regexp.MustCompile(pattern).MatchString(text)
}
