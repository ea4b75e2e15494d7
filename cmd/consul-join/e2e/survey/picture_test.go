package survey

import (
	"encoding/xml"
	"fmt"
	"html"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// picture is what Graphviz made of a DOT text.
type picture struct {
	Groups []struct {
		Class string   `xml:"class,attr"`
		Texts []string `xml:"text"`
		Paths []struct {
			Stroke string `xml:"stroke,attr"`
		} `xml:"path"`
	} `xml:"g>g"`
}

func render(t *testing.T, source string) (p picture) {
	t.Helper()
	if _, err := exec.LookPath("dot"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("this needs Graphviz: ", err)
	}
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), "dot", "-Tsvg")
	cmd.Stdin, cmd.Stderr = strings.NewReader(source), &complaints
	svg, err := cmd.Output()
	if err == nil {
		err = xml.Unmarshal(svg, &p)
	}
	if err != nil || complaints.Len() > 0 {
		t.Fatalf("dot: %v\n%s\n%s", err, &complaints, source)
	}
	return p
}

// texts gives the lines of each "cluster" or "node".
func (p picture) texts(class string) (texts [][]string) {
	for _, group := range p.Groups {
		if group.Class == class {
			texts = append(texts, group.Texts)
		}
	}
	return texts
}

func (p picture) redLinks() (n int) {
	for _, group := range p.Groups {
		if group.Class == "edge" && group.Paths[0].Stroke == "#c62828" {
			n++
		}
	}
	return n
}

func TestAHostileNameStaysText(t *testing.T) {
	t.Parallel()
	// Consul 1.16 starts only under a name that could stand between quotes in HCL.
	const (
		markup = `x\"];n9[label=\"<b>&lt;\\N#35;%%{a}%%|` + "`"
		name   = markup + "\t\x1b[2J\rend\u202e"
		shown  = markup + `\t\x1b[2J\rend\u202e`
	)
	server := consultest.New(t, consultest.Steady(config{Name: name, BootstrapExpect: 1}))
	server.WaitLeader()

	want(t, "the JSON's leaders", survey(t, at(server)).finds(0).Pools[0].Leaders, []string{name})
	run(t, "--reach", at(server)).WantCode(0).WantOutput("led by "+shown+"\n", "  "+shown+"  "+at(server)).WantNoOutput("\x1b", "\t", "\r", "\u202e")

	drawn := render(t, run(t, "--format", "dot", at(server)).WantCode(0).Stdout)
	want(t, "the boxes", drawn.texts("cluster"), [][]string{{"dc1: led by " + shown, "1 alive, 0 failed"}})
	want(t, "the nodes", drawn.texts("node"), [][]string{{shown, at(server), "leader"}, {"0 clients"}})

	// In a Mermaid label, only letters, digits and entities are sure to be text.
	label, entity := regexp.MustCompile(`"(?:[A-Za-z0-9 .,-]|#\d+;)*"`), regexp.MustCompile(`#\d+;`)
	chart := run(t, "--format", "mermaid", at(server)).WantCode(0).Stdout
	var labels []string
	for _, text := range label.FindAllString(chart, -1) {
		labels = append(labels, html.UnescapeString(entity.ReplaceAllString(text[1:len(text)-1], "&$0")))
	}
	want(t, "the chart's labels", labels, []string{"dc1: led by " + shown + ", 1 alive, 0 failed", fmt.Sprintf("%s, %s, leader", shown, at(server)), "0 clients"})
	want(t, "the rest of the chart", regexp.MustCompile(`(?m)^\tstyle .*\n`).ReplaceAllString(label.ReplaceAllString(chart, "_"), ""),
		"flowchart TD;\nsubgraph pool001 [_];\n\tn2(_);\n\tn3(_);\nend;\n")
}
