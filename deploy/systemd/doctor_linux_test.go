package systemd

import (
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestDoctorOnALoneServer(t *testing.T) {
	t.Parallel()
	n := newNode(t, consultest.Config{BootstrapExpect: 1})
	n.installDeb()
	set := func(settings string) {
		n.write("/etc/systemd/system/consul.service.d/start.conf", "[Service]\nRestart=no\n"+settings+"\n")
		n.run("systemctl daemon-reload")
	}
	const cause = "consul.service has Type=notify"

	n.step("a start that hangs", func() {
		set("TimeoutStartSec=infinity")
		n.run("systemctl start --no-block consul")
		n.await("consul-join doctor")
		n.try("consul-join doctor").Want(n.t, 0, "warning cannot_start", cause)
	})
	n.step("a start that has timed out", func() {
		set("TimeoutStartSec=1")
		n.run("systemctl stop consul; ! systemctl start consul")
		n.try("consul-join doctor").Want(n.t, 69, "error agent_not_running", cause)
	})
	n.step("with the fix", func() {
		set("Type=exec\nNotifyAccess=all")
		n.run("systemctl start consul")
		n.await("consul-join doctor")
		n.try("consul-join doctor").Want(n.t, 0, "no finding", "agent's API is at "+n.consul.URL(), "CONSUL_HTTP_ADDR")
	})
	n.step("with the address in the environment", func() {
		got := n.run("CONSUL_HTTP_ADDR=" + n.consul.URL() + " consul-join doctor")
		if strings.Contains(got, "agent's API is") {
			n.t.Fatal(got)
		}
	})
	n.step("a file that only the unit's group opens", func() {
		n.run("systemctl stop consul; groupadd secrets; install -m640 -g secrets /dev/null /etc/consul.d/secrets.hcl")
		const closed = "can't read /etc/consul.d/secrets.hcl"
		n.try("consul-join doctor").Want(n.t, 69, closed)
		set("Type=exec\nNotifyAccess=all\nSupplementaryGroups=secrets")
		if got := n.try("consul-join doctor").Output; strings.Contains(got, closed) {
			n.t.Fatal(got)
		}
		n.run("systemctl start consul")
		n.await("consul-join doctor")
		n.try("consul-join doctor").Want(n.t, 0, "no finding")
	})
}
