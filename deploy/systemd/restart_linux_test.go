package systemd

import (
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestRestartTakesTheNextStartFromTheUnit(t *testing.T) {
	t.Parallel()
	n := newNode(t, consultest.Config{BootstrapExpect: 1})
	n.installDeb()
	n.write("/etc/systemd/system/consul.service.d/start.conf", "[Service]\nType=exec\nNotifyAccess=all\n"+
		"EnvironmentFile=/etc/consul.flags\nExecStart=\nExecStart=/usr/bin/consul agent -config-dir=/etc/consul.d $FLAGS\n")
	n.write("/etc/consul.flags", "FLAGS=\n")
	n.run("systemctl daemon-reload")

	n.step("an agent that is not running is started", func() {
		n.try("consul-join restart").Want(n.t, 0, "systemctl restart consul.service", "has caught up")
	})
	first := n.show(agent, "MainPID")
	n.step("a file that only the next start loads", func() {
		n.write("/etc/consul.flags", "FLAGS=-config-file=/etc/more.hcl\n")
		n.write("/etc/more.hcl", `log_levl = "debug"`)
		n.try("consul-join restart").Want(n.t, 78, "log_levl")
		n.want(agent, "MainPID", first)
	})
	n.step("the same file moves the API", func() {
		n.write("/etc/more.hcl", "ports { http = 18599 }")
		n.try("CONSUL_HTTP_ADDR="+n.consul.URL()+" consul-join restart --timeout 1m").Want(n.t, 0, "has caught up")
		if n.show(agent, "MainPID") == first {
			n.t.Error("the agent was not restarted")
		}
	})
	n.step("systemctl fails", func() {
		n.write("/etc/systemd/system/consul.service.d/fail.conf", "[Service]\nRestart=no\nExecStartPre=/bin/false\n")
		n.run("systemctl daemon-reload")
		n.try("consul-join restart").Want(n.t, 1, "restart unfinished", "Job for consul.service failed")
	})
}
