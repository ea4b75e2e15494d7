package finding

import (
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestAStartIsVettedWithItsFlags(t *testing.T) {
	t.Parallel()
	h, key := newHost(t), consultest.NewGossipKey()
	server := newServer(t, config{GossipKey: key})
	client := h.newAgent(consul, config{})
	program := func(words ...string) []string {
		return append(words, "--", "/run/consul", "agent", "-config-dir", client.ConfigDir(), "-encrypt", key,
			"-retry-join", server.Target())
	}

	for _, command := range []string{"preflight", "run"} {
		h.run(consul, append(program(command), "-node", server.Name())...).WantCode(78).
			WantOutput("name_conflict").WantNoOutput("Starting Consul", key)
	}
	// An unknown flag ends the agent at once, and shows that it was started.
	h.run(consul, append(program("run", "--preflight=false"), "-node", server.Name(), "-unknown")...).WantCode(1).
		WantOutput("flag provided but not defined")

	client.launch(program("/run/consul-join", "preflight"))
	server.WaitStatus(client.Name(), consultest.Alive)
	h.sh(root, `grep ^clear: "$1/log"; [ "$(cat /proc/$2/comm)" = consul ]`, client.home(), client.pid)
}

func TestPreflightSaysWhenItVettedNothing(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.run(root, "preflight").WantCode(0).WantOutput("not vetted:", "no agent, consul.service or configuration was found").
		WantNoOutput("clear")
	h.write("/etc/consul/config.json", `{"retry_join": ["`+consultest.NewAddr(t).String()+`"]}`)
	h.run(root, "preflight").WantCode(0).WantOutput("not vetted:", "/etc/consul").WantNoOutput("clear")
	h.run(root, "preflight", "--", "sh", "-c", "exit 7").WantCode(7)
	h.run(root, "preflight", "--", "/missing").WantCode(127)
}

func TestRunFindsTheAgentBehindAScript(t *testing.T) {
	t.Parallel()
	h, key := newHost(t), consultest.NewGossipKey()
	server := newServer(t, config{GossipKey: key})
	neighbour := h.newAgent(consul, config{GossipKey: key}).start()
	client := h.newAgent(consul, config{})
	client.launch([]string{"/run/consul-join", "run", server.Target(), "--"},
		"sh", "-c", "/run/consul agent -config-dir config -encrypt "+key+"; exit")
	server.WaitStatus(client.Name(), consultest.Alive)
	neighbour.WaitAlive(1)
}
