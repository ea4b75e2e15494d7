package main

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/flagnames"
)

var (
	// A command line to run has flags, and so has a piece that is appended to one.
	commandLine  = regexp.MustCompile(`consul-join [a-z]+( (--[a-z-]+|[A-Z.%][^ ]*))*|^" --[a-z-]+ "$`)
	flagWord     = regexp.MustCompile(`--([a-z][a-z-]*)`)
	optionPhrase = regexp.MustCompile(`\b[A-Z]\w+ option\b`)
)

func TestTheLibraryNamesNoFlag(t *testing.T) {
	for file, literals := range libraryStrings(t) {
		for _, text := range literals {
			for _, word := range flagWord.FindAllStringSubmatch(commandLine.ReplaceAllString(text, ""), -1) {
				// The hidden flags are Consul's own, which a list of targets may hold.
				if spec := findFlag(word[1]); spec != nil && !spec.hidden {
					t.Errorf("%s names %s; use its phrase from package flagnames: %s", file, word[0], text)
				}
			}
			if left := optionPhrase.FindString(flagnames.In(text)); left != "" {
				t.Errorf("%s has %q, which is no whole phrase of package flagnames: %s", file, left, text)
			}
		}
	}
}

func TestEachPhraseStandsForAFlag(t *testing.T) {
	for phrase, flag := range flagnames.Flags {
		if name := flagWord.FindStringSubmatch(flag); name == nil || findFlag(name[1]) == nil {
			t.Errorf("%q stands for %q, which is no flag", phrase, flag)
		}
	}
}

// libraryStrings gives the string literals of each of the library's files.
func libraryStrings(t *testing.T) map[string][]string {
	t.Helper()
	found := map[string][]string{}
	collect := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
		for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
			if kind == token.STRING {
				found[path] = append(found[path], text)
			}
		}
		return err
	}
	for _, dir := range []string{"../../join", "../../discover", "../../internal"} {
		if err := filepath.WalkDir(dir, collect); err != nil {
			t.Fatal(err)
		}
	}
	return found
}
