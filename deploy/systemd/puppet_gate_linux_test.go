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

	hiera := func(lines string) {
		n.write("/srv/node.yaml", "consul_join::targets: ['"+steady.Target()+"']\nconsul_join::follow: any\n"+lines)
	}
	manifest := deploytest.Example(t, "puppet.md", "gate_restart =>") +
		`file { '/etc/consul.d/log.hcl': content => 'log_level = "info"' } ~> service { 'consul': ensure => running }`
	wantSpared := func(manifest string, code int, texts ...string) {
		pid := n.show(agent, "MainPID")
		n.apply(manifest).Want(n.t, code, texts...)
		n.want(agent, "MainPID", pid)
	}
	wantRestarted := func(restart func()) {
		pid := n.show(agent, "MainPID")
		restart()
		if n.show(agent, "MainPID") == pid {
			n.t.Fatal("the server was not restarted")
		}
		n.run("consul-join wait --caught-up --timeout=10s")
	}

	n.step("one that was joined by others votes, though it is still activating", func() {
		hiera("consul_join::timeout: 8")
		n.want(agent, "ActiveState", "activating")
		wantSpared(include, changed|failed, "not restarted after ", "2 of 3 voters", "--lock=false")
		n.run("grep -x 'CONSUL_JOIN_FOLLOW=\"any\"' /etc/default/consul-join")
	})
	n.step("a notified service is spared too", func() {
		n.run("systemctl restart consul; consul-join wait --servers 2")
		hiera("consul_join::timeout: 8\nconsul_join::restart_lock: false")
		wantSpared(manifest, changed|failed, "not restarted after ", "2 of 3 voters", "--lock=false")
	})
	n.step("the lock needs a token", func() {
		other.Start()
		token := steady.NewToken(`node_prefix "" { policy = "write" }`)
		n.write("/etc/consul.d/zz.hcl", `acl { tokens { agent = "`+token+`" } }`)
		hiera("")
		wantSpared(manifest, failed, "returned 77", `key "consul-join/restart"`)
	})
	n.step("with that, the next run restarts it, once", func() {
		n.write("/etc/consul-join/restart-token", consultest.ManagementToken)
		hiera("consul_join::restart_token_file: /etc/consul-join/restart-token")
		wantRestarted(func() { n.apply(manifest).Want(n.t, changed) })
		n.apply(manifest).Want(n.t, unchanged)
	})
	n.step("by hand, restart refuses a typo, and then restarts the unit", func() {
		const restart = "consul-join restart --token-file /etc/consul-join/restart-token"
		pid := n.show(agent, "MainPID")
		n.write("/etc/consul.d/typo.hcl", `log_levl = "info"`)
		n.try(restart).Want(n.t, 78, "log_levl")
		n.want(agent, "MainPID", pid)
		wantRestarted(func() {
			n.try("rm /etc/consul.d/typo.hcl; "+restart).Want(n.t, 0, "systemctl restart consul.service", "restarted after ")
		})
		n.await("systemctl is-active " + watcher)
	})
}
