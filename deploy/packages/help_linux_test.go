package main

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
)

// helpTable is each command's flags, as the installed binary's help has them.
func helpTable(t *testing.T, root string) map[string][]string {
	t.Helper()
	firstWords := func(pattern, text string) (words []string) {
		for _, match := range regexp.MustCompile(`(?m)^  (`+pattern+`)`).FindAllStringSubmatch(text, -1) {
			words = append(words, match[1])
		}
		return words
	}
	binary := root + "/usr/bin/consul-join"
	_, commands, _ := strings.Cut(deploytest.Run(t, binary, "help"), "Commands:\n")
	commands, _, _ = strings.Cut(commands, "\n\n")
	table := map[string][]string{}
	for _, name := range firstWords(`[a-z]+`, commands) {
		table[name] = firstWords(`--[a-z-]+`, deploytest.Run(t, binary, "help", name))
	}
	if !slices.Contains(table["ensure"], "--allow-merge") {
		t.Fatalf("help was misread as %v", table)
	}
	return table
}

func TestManPageRendersCleanlyAndNamesEverything(t *testing.T) {
	t.Parallel()
	need(t, "man", "groff")
	root := installed(t)
	if warnings := sh(t, root, "gzip -dc usr/share/man/man1/consul-join.1.gz | groff -man -Tutf8 -ww -z 2>&1"); warnings != "" {
		t.Errorf("groff: %s", warnings)
	}
	page := sh(t, t.TempDir(), `LC_ALL=C.UTF-8 MANWIDTH=80 man --warnings=w -M "$ROOT/usr/share/man" consul-join 2>errors; cat errors >&2; test ! -s errors`, "ROOT="+root)
	if !strings.Contains(page, "consul-join "+tag) {
		t.Errorf("the page does not name version %s", tag)
	}
	for name, flags := range helpTable(t, root) {
		for _, word := range append(flags, name) {
			if !regexp.MustCompile(`(?m)^ +` + word + `( |$)`).MatchString(page) {
				t.Errorf("the page has no entry for %s", word)
			}
		}
	}
}

func TestCompletionsOfferWhatHelpLists(t *testing.T) {
	t.Parallel()
	root := installed(t)
	table := helpTable(t, root)
	want := map[string][]string{
		"consul-join ":                 slices.Collect(maps.Keys(table)),
		"consul-join help ":            slices.Collect(maps.Keys(table)),
		"consul-join ens":              {"ensure"},
		"consul-join completion ":      {"bash", "fish", "zsh"},
		"consul-join check --require ": {"all", "any", "server"},
	}
	for name, flags := range table {
		want["consul-join "+name+" --"] = flags
	}
	lines := slices.Sorted(maps.Keys(want))

	for _, shell := range []string{"bash", "zsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			for i, offers := range complete(t, shell, root, lines) {
				got := slices.Compact(slices.Sorted(strings.FieldsSeq(offers)))
				if strings.HasSuffix(lines[i], " ") { // a shell may offer flags here too
					got = slices.DeleteFunc(got, func(word string) bool { return strings.HasPrefix(word, "--") })
				}
				if diff := cmp.Diff(slices.Sorted(slices.Values(want[lines[i]])), got); diff != "" {
					t.Errorf("%q (-want +got):\n%s", lines[i], diff)
				}
			}
		})
	}
}

// complete returns what the shell offers at the end of each line.
func complete(t *testing.T, shell, root string, lines []string) []string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, deploytest.Tool(t, shell), append([]string{"testdata/complete." + shell, root}, lines...)...)
	cmd.Env, cmd.WaitDelay = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TERM=xterm"}, time.Second
	result := deploytest.Exec(t, cmd)
	result.Want(t, 0)
	offers := slices.Collect(strings.Lines(result.Output))
	if len(offers) != len(lines) {
		t.Fatalf("%d answers to %d lines:\n%s", len(offers), len(lines), result.Output)
	}
	return offers
}
