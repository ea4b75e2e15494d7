package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-join/consul-join/join"
)

func TestSurveyShowsProgressOnATerminalAfterASecond(t *testing.T) {
	for _, c := range []struct {
		width int
		takes time.Duration
		want  string
	}{
		{80, 900 * time.Millisecond, ""},
		{80, 1100 * time.Millisecond, "\r\x1b[K1s: 3 of 8 probes done\r\x1b[K"},
		{0, time.Minute, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			var shown strings.Builder
			in := &invocation{console: console{stderr: &stream{Writer: &shown, width: c.width}}}
			note, stop := in.surveyProgress()
			if note != nil {
				note(join.SurveyProgress{Done: 3, Total: 8})
			}
			time.Sleep(c.takes)
			if stop(); shown.String() != c.want {
				t.Errorf("after %s at width %d: got %q, want %q", c.takes, c.width, &shown, c.want)
			}
		})
	}
}

func TestMermaidPaintsOnlyTheBrokenLinks(t *testing.T) {
	pool := join.PoolReport{
		Servers: []join.ServerReport{{Name: "a", Leader: true, Follows: "a"}, {Name: "b", Follows: "a"}},
		Reach:   &join.ReachReport{Paths: []join.PathReport{{From: "a", To: "b", State: join.PathOK}, {From: "b", To: "a", State: join.PathOK}}},
	}
	broken := pool
	broken.Reach = &join.ReachReport{Paths: []join.PathReport{{From: "a", To: "b", State: join.PathLost}, {From: "b", To: "a", State: join.PathFailed}}}
	chart := drawMermaid(join.SurveyReport{Pools: []join.PoolReport{pool, broken}})
	// Mermaid numbers the links through the whole chart.
	const want = "\tn2 --> n3;\n\tn6 --> n7;\n\tn6 <-.-> n7;\n\tlinkStyle 2 stroke:" + inkRed
	if !strings.Contains(chart, want) || strings.Count(chart, "linkStyle") != 1 {
		t.Errorf("want\n%s\nin\n%s", want, chart)
	}
}

// Gossip can carry names under which no recent Consul starts.
func TestAQuoteOrANewLineInANameStaysText(t *testing.T) {
	pool := join.PoolReport{Servers: []join.ServerReport{{Name: "a\"];\nend\xff"}}}
	report := join.SurveyReport{Pools: []join.PoolReport{pool}}
	var text strings.Builder
	printPool(&stream{Writer: &text}, pool, join.LAN, false)
	for got, want := range map[string]string{
		text.String():       `  a"];\nend` + "\ufffd  ",
		drawDOT(report):     `label="a\"];\\nend` + "\ufffd" + `\n`,
		drawMermaid(report): `("a#34;#93;#59;#92;nend#65533;, `,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("want %s in\n%s", want, got)
		}
	}
}
