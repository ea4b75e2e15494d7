package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestTheCommandReferenceIsWhole(t *testing.T) {
	page, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	var wanted []string
	for _, c := range commands() {
		wanted = append(wanted, "`"+c.name)
	}
	for _, spec := range shown(flagsOf(everyCommand)) {
		wanted = append(wanted, "--"+spec.name, spec.consulVariable)
	}
	for _, code := range exitCodes {
		wanted = append(wanted, fmt.Sprintf("| %d |", code.number))
	}
	for _, text := range wanted {
		if !strings.Contains(string(page), text) {
			t.Errorf("docs/commands.md lacks %s", text)
		}
	}
}
