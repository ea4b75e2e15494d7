package main

import (
	"strings"
	"testing"

	"github.com/consul-join/consul-join/join"
)

func TestForeignTextStaysText(t *testing.T) {
	const hostile = "a\x1b[2J\nnext: rm -rf\r\u202e\u0085\xff"
	var out strings.Builder
	screen := &stream{Writer: &out}
	in := &invocation{console: console{stdout: screen, stderr: screen}, command: findCommand("explain")}
	in.printExplanation(join.Report{
		Reason: join.ReasonNotJoined, Message: hostile, Hint: hostile, Plan: hostile, Warnings: []string{hostile},
		Agent: &join.AgentReport{Name: hostile, Datacenter: hostile, Version: hostile},
		Targets: []join.TargetReport{{
			Target: hostile, CNAMEs: []string{hostile}, Error: hostile,
			Addresses: []join.AddressReport{{Detail: hostile, Seen: hostile, Via: []string{hostile}}},
		}},
	}, &setup{settings: []setting{{Value: hostile, Source: hostile}}})

	if got := out.String(); strings.ContainsAny(got, "\x1b\r\u202e\u0085") || strings.Count(got, "\nnext:") != 1 || !strings.Contains(got, `a\x1b[2J\n`) {
		t.Errorf("got:\n%q", got)
	}
}

func TestProgress(t *testing.T) {
	for name, c := range map[string]struct {
		width int
		want  string
	}{
		"a line for each change": {0, "0s: down\n0s: alone and waiting\nend\n"},
		"a live line that fits":  {12, "\r\x1b[K0s: down\r\x1b[K0s: down\r\x1b[K0s: alone a\r\x1b[Kend\n"},
	} {
		var out strings.Builder
		in := &invocation{console: console{stderr: &stream{Writer: &out, width: c.width}}}
		show := in.newProgress()
		for _, message := range []string{"down", "down", "alone and waiting"} {
			show(join.Report{Message: message})
		}
		in.stderr.line("", "end")
		if out.String() != c.want {
			t.Errorf("%s: got %q", name, out.String())
		}
	}
}
