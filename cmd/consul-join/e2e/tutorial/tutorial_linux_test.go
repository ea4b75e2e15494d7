package tutorial

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

// The page's addresses are fixed, so it needs a network of its own.
func TestMain(m *testing.M) { consultest.MainInOwnNetwork(m) }

// step is a block of commands, and the standard output that the page shows beneath it, if any.
type step struct{ commands, shown string }

var stepOnPage = regexp.MustCompile("(?ms)^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?")

func readSteps(t *testing.T) (steps []step) {
	t.Helper()
	page, err := os.ReadFile("../../../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	fences := 0
	for _, found := range stepOnPage.FindAllStringSubmatch(string(page), -1) {
		steps = append(steps, step{commands: found[1], shown: found[2]})
		fences += strings.Count(found[0], "```")
	}
	if all := strings.Count(string(page), "```"); fences == 0 || fences != all {
		t.Fatalf("%d of the page's %d code blocks are commands or their output; all must be", fences/2, all/2)
	}
	return steps
}

// asReader runs a script as a user without privileges, in an empty directory, with the two programs on PATH.
const asReader = `mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/bin /run/home; chown 901 /run/home; cd /run/home
touch /run/bin/consul /run/bin/consul-join
mount --bind "$1" /run/bin/consul; mount --bind "$2" /run/bin/consul-join
exec env -i PATH=/run/bin:/usr/bin:/bin setpriv --clear-groups --reuid 901 --regid 901 bash -ec "$3"`

const (
	endOfStep = "--- end of step ---\n"
	// The shell is the first process of its PID namespace, so any other is one that the page has left.
	listLeftovers = `ls -A
for try in $(seq 50); do set -- /proc/[0-9]*; [ $# = 1 ] || sleep 0.1; done
for process; do [ "$process" = /proc/1 ] || cat "$process/comm"; done`
)

func TestTheTutorialPrintsWhatItShows(t *testing.T) {
	netns.Need(t)
	steps, consul, consulJoin := readSteps(t), consultest.Need(t), clitest.Binary(t)
	var script, stderr strings.Builder
	for _, s := range steps {
		script.WriteString(s.commands + "echo " + endOfStep)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "unshare", "--pid", "--kill-child", "--mount-proc",
		"sh", "-ec", asReader, "sh", consul, consulJoin, script.String()+listLeftovers)
	shell.Stderr, shell.WaitDelay = &stderr, time.Second
	stdout, err := shell.Output()

	printed := strings.Split(string(stdout), endOfStep)
	for i, s := range steps {
		if i == len(printed)-1 {
			t.Fatalf("this step failed (%v):\n%s\n%s\n%s", err, s.commands, printed[i], &stderr)
		}
		if s.shown != "" && !shows(s.shown, printed[i]) {
			t.Errorf("for\n%s\nthe page shows\n%s\nbut it printed\n%s", s.commands, s.shown, printed[i])
		}
	}
	if left := printed[len(steps)]; left != "" || err != nil {
		t.Errorf("the page leaves these files and processes behind (%v):\n%s", err, left)
	}
}

// varying is what differs from run to run.
var varying = regexp.MustCompile(strings.Join([]string{
	`after [0-9.m]+s`,
	`led by [\w.]+`,
	`1\.\d+\.\d+ +(leader|peer)`, // Consul's version and a server's role, in survey's table
	`server[56] \([\d.:]+\)`,     // the stopped servers come in Raft's order
	`\s+`,
}, "|"))

// shows reports whether the page's text is what was printed. On the page, "..." stands for any text.
func shows(shown, printed string) bool {
	steady := func(text string) string { return varying.ReplaceAllString(text, "") }
	pattern := strings.ReplaceAll(regexp.QuoteMeta(steady(shown)), regexp.QuoteMeta("..."), ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(steady(printed))
}
