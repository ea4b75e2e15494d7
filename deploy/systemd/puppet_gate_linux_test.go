package systemd

import (
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestTheClassGatesTheRestartOfAServer(t *testing.T) {
	t.Parallel()
	config := consultest.Steady(consultest.Config{
		GossipKey: consultest.NewGossipKey(), CA: consultest.NewCA(), ACL: true, BootstrapExpect: 3,
		Extra: `autopilot { cleanup_dead_servers = false }`,
	})
	n := newPuppetNode(t, config)
	// Or else systemd restarts it after 90 s, which a Puppet run on a busy machine can take.
	n.write("/etc/systemd/system/consul.service.d/start.conf", "[Service]\nTimeoutStartSec=infinity\n")
	n.run("systemctl daemon-reload; systemctl enable --now --no-block consul")
	n.await(n.journal(agent) + " | grep 'Consul agent running'")
	steady, other := consultest.New(t, config), consultest.New(t, config)
	steady.Join(n.consul)
	other.Join(n.consul)
	consultest.PutData(t, other, "kept")
	consultest.WantData(t, "kept", steady, other, n.consul)
	other.Kill()

	hiera := "consul_join::targets: ['" + steady.Target() + "']\nconsul_join::follow: any\n"
	n.write("/srv/node.yaml", hiera+"consul_join::timeout: 5")
	manifest := deploytest.Example(t, "puppet.md", "gate_restart =>") +
		`file { '/etc/consul.d/log.hcl': content => 'log_level = "info"' } ~> service { 'consul': ensure => running }`
	wantSpared := func(manifest string) {
		pid := n.show(agent, "MainPID")
		n.apply(manifest).Want(n.t, changed|failed, "a quorum without "+n.consul.Name())
		n.want(agent, "MainPID", pid)
	}

	n.step("one that was joined by others votes, though it is still activating", func() {
		n.want(agent, "ActiveState", "activating")
		wantSpared("include consul_join")
		n.run("grep -x 'CONSUL_JOIN_FOLLOW=\"any\"' /etc/default/consul-join")
	})
	n.step("a notified service is spared too", func() {
		n.run("systemctl restart consul; consul-join wait --servers 2")
		wantSpared(manifest)
	})
	n.step("and restarted by the next run, once the third server is back", func() {
		n.write("/srv/node.yaml", hiera)
		other.Start()
		pid := n.show(agent, "MainPID")
		n.apply(manifest).Want(n.t, changed)
		if n.show(agent, "MainPID") == pid {
			n.t.Fatal("the server was not restarted")
		}
		n.run("consul-join wait --caught-up")
		n.apply(manifest).Want(n.t, unchanged)
	})
}
