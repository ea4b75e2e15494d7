package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/flagnames"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/report"
)

var update = flag.Bool("update", false, "write docs/flags.md and docs/codes.md")

const (
	docsDir         = "../../docs/"
	howToUpdate     = "go test ./cmd/consul-join -run TheManualHas -update"
	generatedNotice = "<!-- Generated from the program's tables. Don't edit it; run: " + howToUpdate + " -->\n"
)

func TestTheManualHasTodaysFlagsAndCodes(t *testing.T) {
	for name, want := range map[string]string{"flags.md": flagsPage(), "codes.md": codesPage()} {
		if *update {
			if err := os.WriteFile(docsDir+name, []byte(want), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile(docsDir + name); string(got) != want {
			t.Errorf("docs/%s is out of date (%v); run: %s", name, err, howToUpdate)
		}
	}
}

func TestTheManualHasEveryCommandAndExitCode(t *testing.T) {
	text, err := os.ReadFile(docsDir + "commands.md")
	if err != nil {
		t.Fatal(err)
	}
	var wanted []string
	for _, c := range commands() {
		wanted = append(wanted, "`"+c.name)
	}
	for _, code := range exitCodes {
		wanted = append(wanted, fmt.Sprintf("| %d |", code.number))
	}
	for _, mention := range wanted {
		if !strings.Contains(string(text), mention) {
			t.Errorf("docs/commands.md lacks %s", mention)
		}
	}
}

func flagsPage() string {
	var p page
	p.addf("%s\n# Flags\n", generatedNotice)
	p.addf("This page lists every flag. `consul-join help COMMAND` lists those of one command, with examples.\n")
	p.addf("Each flag can also be set by its variable, for example in `/etc/default/consul-join`. " +
		"A flag that takes no value is turned on by `true` there. " +
		"[Commands](commands.md#flags) says which setting wins, and has more on some of the flags.")
	for _, group := range flagGroups {
		p.addf("\n## %s\n\n| Flag and variable | What it does | Commands |\n|---|---|---|", group.title)
		for _, spec := range shown(group.of(everyCommand)) {
			names := "`" + strings.TrimSpace("--"+spec.name+" "+spec.value) + "`"
			if spec.commands != cmdHelp { // which reads no variable
				names += "<br>`" + spec.variable() + "`"
			}
			p.addf("| %s | %s | %s |",
				tableCell(names), tableCell(spec.description()), strings.Join(commandNames(spec.commands), ", "))
		}
	}
	return p.String()
}

func tableCell(text string) string { return strings.ReplaceAll(text, "|", `\|`) }

func codesPage() string {
	var p page
	p.addf("%s\n# Codes\n", generatedNotice)
	p.addf("consul-join gives each problem a code, such as `quorum_lost`. Search this page for the one that you saw, " +
		"or run `consul-join help CODE`. If you have no code yet, start at [Troubleshooting](troubleshooting.md).\n")
	p.addf("Codes are stable, so scripts and alerts may depend on them. They appear in two places:\n")
	p.addf("- A **reason** says how a command ended, or what is wrong with one address. " +
		"It is `reason` in JSON and in the log, and decides the [exit code](commands.md#exit-codes).")
	p.addf("- A **finding** is a problem that `doctor`, `survey`, `preflight` or `watch` has found. " +
		"It is an error or a warning.\n")
	p.addf("Where the command printed a fix of its own, follow that one: it knows your hosts and files.")
	for _, row := range join.Codes() {
		p.addf("\n## %s\n\n%s", row.Code, row.Causes)
		if row.Fix != "" {
			p.addf("\n**What to do:** %s%s.", strings.ToUpper(row.Fix[:1]), strings.TrimSuffix(row.Fix[1:], "."))
		}
		for i, step := range row.Steps {
			p.addf("\n%d. %s", i+1, step.Text)
			if step.Verbatim != "" {
				p.addf("\n   ```\n   %s\n   ```", strings.ReplaceAll(step.Verbatim, "\n", "\n   "))
			}
		}
		p.addf("\n%s", whereItAppears(row))
	}
	return flagnames.In(p.String())
}

func whereItAppears(row join.CodeInfo) string {
	var sentences []string
	if row.Kind != report.NoReason {
		sentences = append(sentences, fmt.Sprintf("Exit code: %d.", row.Code.ExitCode()))
	}
	if row.Severity != "" {
		sentences = append(sentences, fmt.Sprintf("Usual severity as a finding: %s.", row.Severity))
	}
	return strings.Join(sentences, " ")
}
