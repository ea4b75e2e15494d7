package puppet

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/rollout"
)

func rollingRestart(t *testing.T) {
	command := strings.Fields(deploytest.Example(t, "ansible.md", "ansible-playbook"))
	playbook := "../../" + command[len(command)-1]
	deploytest.ReadFile(t, playbook)
	servers := consultest.NewCluster(t, 3, consultest.Steady(consultest.Config{
		GossipKey: consultest.NewGossipKey(), CA: consultest.NewCA(), ACL: true,
		Extra: `autopilot { cleanup_dead_servers = false }`,
	}))
	consultest.PutData(t, servers[0], "kept")

	// Each host is this one, with an interpreter that has its agent's environment.
	inventory := "[consul_servers]\n"
	for _, server := range servers {
		python := filepath.Join(t.TempDir(), "python")
		script := "#!/bin/sh\nexec env '" + strings.Join(rollout.HostEnv(t, server.Agent), "' '") + "' python3 \"$@\"\n"
		deploytest.Must(t, os.WriteFile(python, []byte(script), 0o700))
		inventory += fmt.Sprintf("%s ansible_connection=local ansible_become=false ansible_python_interpreter=%s\n",
			server.Name(), python)
	}
	n := newNode(t, nil, "")
	n.env = append(n.env, "ANSIBLE_REMOTE_TMP="+n.dir)
	play := func(flags ...string) deploytest.Result {
		flags = append(flags, "-i", tempFile(t, "hosts", inventory), playbook)
		cmd := exec.Command(deploytest.Tool(t, "ansible-playbook"), flags...)
		cmd.Env = n.env
		return deploytest.Exec(t, cmd)
	}
	wantStarts := func(want int) {
		t.Helper()
		for _, server := range servers {
			if got := strings.Count(server.Log(), "Consul agent running!"); got != want {
				t.Fatalf("%s has started %d times, want %d", server.Name(), got, want)
			}
		}
	}

	play("--check").Want(t, 0, "skipped=1")
	wantStarts(1)
	leader := servers.Leader()
	tokenFile := tempFile(t, "token", consultest.ManagementToken)
	restarted := play("-v", "-e", "consul_restart_lock=true consul_restart_token_file="+tokenFile)
	restarted.Want(t, 0, "changed=1", "waiting for the lock", `"--token-file", "`+tokenFile)
	last := restarted.Output[strings.LastIndex(restarted.Output, "changed: ["):]
	if !strings.HasPrefix(last, "changed: ["+leader.Name()+"]") {
		t.Errorf("want the leader, %s, last:\n%s", leader.Name(), restarted.Output)
	}
	wantStarts(2)
	consultest.WantData(t, "kept", servers...)

	_, dead := servers.LeaderAndFollower()
	dead.Kill()
	stopped := play("-e", "{consul_restart_timeout: 8s, consul_restart_command: [systemctl, restart, consul]}",
		"--limit", "!"+dead.Name())
	stopped.Want(t, 2, "failed=1", "not restarted after ", dead.Name(), `"--lock=false", "--", "systemctl"`)
	if gates := strings.Count(stopped.Output, "TASK [Restart"); gates != 1 {
		t.Errorf("want an end at the first gate:\n%s", stopped.Output)
	}
	wantStarts(2)
}
