//go:build unix

package servers

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
	"github.com/consul-join/consul-join/testutil/rollout"
)

var shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$")

// section gives the shell blocks under a heading of the page on replacing servers.
func section(t *testing.T, heading string, want int) []string {
	t.Helper()
	return sectionOf(t, "replacing-servers.md", heading, want)
}

// sectionOf gives the shell blocks under a heading. There must be as many as the test runs.
func sectionOf(t *testing.T, name, heading string, want int) (blocks []string) {
	t.Helper()
	page, err := os.ReadFile("../../../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(page), "# "+heading+"\n")
	text, _, _ = strings.Cut(text, "\n## ")
	for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, block[1])
	}
	if len(blocks) != want {
		t.Fatalf("%q has %d shell blocks, want %d", heading, len(blocks), want)
	}
	return blocks
}

// operator types the page's commands, in one directory that every host shares.
type operator struct {
	t   *testing.T
	dir string
}

func newOperator(t *testing.T) operator { return operator{t, t.TempDir()} }

func (o operator) try(host *agent, script string, env ...string) (string, error) {
	cmd := exec.CommandContext(o.t.Context(), "sh", "-ec", strings.ReplaceAll(script, "/opt/consul", host.DataDir()))
	cmd.Dir, cmd.Env = o.dir, append(rollout.HostEnv(o.t, host.Agent), env...)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (o operator) run(host *agent, script string, env ...string) {
	o.t.Helper()
	if output, err := o.try(host, script, env...); err != nil {
		o.t.Fatalf("on %s: %v\n%s\n%s", host.Name(), err, script, output)
	}
}

func (o operator) fails(host *agent, script, saying string, env ...string) {
	o.t.Helper()
	if output, err := o.try(host, script, env...); err == nil || !strings.Contains(output, saying) {
		o.t.Fatalf("want a failure with %q on %s, got %v\n%s\n%s", saying, host.Name(), err, script, output)
	}
}

func TestThePageRestartsAndReplaces(t *testing.T) {
	t.Parallel()
	o, cfg := newOperator(t), lockedDown(promoteSoon)
	old := newCluster(t, 3, cfg)
	const restarting = "restarting-servers.md"
	o.fails(old[0], sectionOf(t, restarting, "Restarting servers", 1)[0], restartPolicy)
	token := strings.TrimPrefix(tokenFlag(t, old[0], restartPolicy), "--token-file=")
	o.run(old[0], strings.ReplaceAll(sectionOf(t, restarting, "With ACLs", 1)[0], "/etc/consul.d/restart.token", token))
	o.run(old[1], sectionOf(t, restarting, "A cluster that is short of a server", 1)[0])
	wantStarts(t, 2, old[0], old[1])

	dns := dnstest.New(t)
	var replacements []*agent
	for i, leaving := range old {
		steps := section(t, "Replace", 3)
		add, leave, confirm := steps[0], steps[1], strings.ReplaceAll(steps[2], "server1", leaving.Name())
		dns.SetAddrs("consul.example.com", slices.Concat(old[i:], replacements).IPs()...)
		next := newServer(t, cfg)
		replacements = append(replacements, next)
		o.run(next, add, "CONSUL_JOIN_DNS_SERVER="+dns.Addr().String())
		if i == 0 {
			o.fails(leaving, leave, "403")
			o.fails(next, confirm, "it is an alive member; it is a Raft peer", "CONSUL_JOIN_TIMEOUT=3s")
		}
		o.run(leaving, leave, "CONSUL_HTTP_TOKEN="+consultest.RecoveryToken)
		o.run(next, confirm)
		if peers, err := next.API().Status().Peers(); len(peers) != 3 || slices.Contains(peers, leaving.RPCAddr().String()) {
			t.Fatalf("the peers are %v (%v), with %s just removed", peers, err, leaving.RPCAddr())
		}
	}
	consultest.WantData(t, "kept", replacements...)
	consultest.PutData(t, replacements[0], "written")
}

func TestADeadServerIsNotGoneUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	cfg := lockedDown(promoteSoon + keepTheDead)
	cfg.DefaultGossip = false
	leader, followers := roles(newCluster(t, 3, cfg))
	dead := followers[0]
	dead.Kill()
	leader.WaitStatus(dead.Name(), consultest.Failed)
	for _, node := range []string{strings.ToUpper(dead.Name()), dead.NodeID(), dead.IP().String()} {
		refused(t, leader, "--without="+node, "(it is a Raft peer)")
	}
	// A newcomer is never told of the dead.
	client := consultest.New(t, cfg)
	client.Join(leader)
	refused(t, client, "--without="+dead.Name(), "the Raft peer "+dead.RPCAddr().String())

	newOperator(t).run(leader, "consul force-leave "+dead.Name(), "CONSUL_HTTP_TOKEN="+consultest.ManagementToken)
	wait(t, leader, "--without", dead.Name()).WantCode(0).WantNoOutput("not even")
	wait(t, client, "--without", dead.Name()).WantCode(0).WantOutput("not even a failed or left one")
}
