package systemd

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
)

// consulHiera points the class consul at the guest's Consul, and gives it the settings of the guest's server.
const consulHiera = `consul::install_method: none
consul::bin_dir: /usr/bin
consul::config_defaults:
  data_dir: /opt/consul
  node_name: web
  bind_addr: 127.0.0.10
  encrypt: dGhpcnR5LXR3byBieXRlcywgZm9yIHRlc3Rpbmc9PT0=
  disable_update_check: true
  leave_on_terminate: false
`

// PUPPET_CONSUL_MODULES may name a directory that holds the real module, as consul, and its dependencies.
func TestBesidePuppetConsul(t *testing.T) {
	t.Parallel()
	m := newMachine(t, ownNetwork)
	m.addPuppetModule()
	modules, err := filepath.Glob(cmp.Or(os.Getenv("PUPPET_CONSUL_MODULES"), "testdata/modules") + "/*")
	deploytest.Must(t, err)
	for _, module := range modules {
		m.copyIn("/srv/modules", module)
	}
	m.run("rm /usr/lib/systemd/system/consul.service; rmdir /etc/consul.d; systemctl start server@dc1")

	const ours = "include consul_join\n"
	consulFirst := deploytest.Example(t, "puppet.md", "class { 'consul':")
	consulLast := ours + strings.Replace(consulFirst, ours, "", 1)
	hiera := func(lines ...string) { m.write("/srv/node.yaml", consulHiera+strings.Join(lines, "\n")) }
	// Each change is made in one order, and must be what the other order wants too.
	converge := func(first, second string) {
		m.t.Helper()
		m.apply(first).Want(m.t, changed)
		m.apply(second).Want(m.t, unchanged)
	}
	const (
		writes      = "consul_join::write_retry_join: true\nconsul_join::targets: [consul.example.com]"
		wantWritten = "grep -F 127.0.1.2:8301 /etc/consul/consul-join-preflight.hcl"
	)

	m.step("the example", func() {
		hiera()
		converge(consulFirst, consulLast)
		m.want(watcher, "ActiveState", "active")
		m.await("sees 127.0.1.2 web")
	})
	m.step("a stopped agent stays stopped", func() {
		hiera(writes, "consul::service_ensure: stopped", "consul_join::gate_restart: true")
		converge(consulLast, consulFirst)
		m.want(agent, "MainPID", "0")
	})
	m.step("retry_join is written, and not purged", func() {
		hiera(writes)
		converge(consulLast, consulFirst)
		m.run(wantWritten)
	})
	m.step("also where root owns the configuration, at the restart which that change causes", func() {
		hiera(writes, "consul::config_owner: root", "consul_join::gate_restart: true")
		m.apply(consulLast).Want(m.t, changed, "once the cluster can spare it]/returns: executed successfully")
		m.apply(consulFirst).Want(m.t, unchanged)
		m.run(wantWritten)
	})
	m.step("a missing recovery token is named at once", func() {
		hiera("  primary_datacenter: dc1", "  acl: {enabled: true, default_policy: deny}",
			"consul_join::timeout: 600", "consul_join::targets: [127.0.9.9]", "consul_join::gate_restart: true")
		m.run("systemctl stop consul; rm /opt/consul/serf/local.snapshot")
		// The machine's patience ends long before that timeout.
		m.apply(strings.ReplaceAll(consulFirst, "consul.example.com", "127.0.9.9")).
			Want(m.t, changed|failed, "acl.tokens.agent_recovery", `'["consul-join", "start", "--timeout=600s"]' returned 77`)
	})
	m.step("ensure => absent removes it, and leaves the agent running", func() {
		pid := m.show(agent, "MainPID")
		hiera("  primary_datacenter: dc1", "  acl: {enabled: true, default_policy: deny}")
		manifest := strings.NewReplacer("consul.example.com", "127.0.9.9",
			ours, deploytest.Example(m.t, "puppet.md", "ensure => absent")).Replace(consulFirst)
		converge(manifest, manifest)
		m.want(agent, "MainPID", pid)
		m.want(agent, "ExecStartPre", "")
		left := m.run(`systemctl list-units --state=active,activating --no-legend 'consul-join*'
			find /etc/default /etc/systemd /etc/consul /usr/bin /usr/share/consul* /var/lib/consul* -path '*consul-join*' \
				! -type d 2>/dev/null || true`)
		if left != "" {
			m.t.Errorf("left behind:\n%s", left)
		}
	})
}
