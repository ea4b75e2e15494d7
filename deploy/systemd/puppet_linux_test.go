package systemd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

// The exit codes of puppet apply --detailed-exitcodes.
const (
	unchanged = 0
	changed   = 2
	failed    = 4
)

func newPuppetNode(t *testing.T, config consultest.Config) *node {
	t.Helper()
	n := newNode(t, config)
	n.addPuppetModule()
	return n
}

// addPuppetModule adds the module, and a repository that holds the deb.
func (m *machine) addPuppetModule() {
	m.t.Helper()
	deploytest.Tool(m.t, "puppet")
	m.copyIn("/srv/modules", "../puppet/consul_join")
	m.write("/srv/hiera.yaml",
		"{version: 5, hierarchy: [{name: node, data_hash: yaml_data, datadir: /srv, path: node.yaml}]}")
	m.write("/etc/apt/sources.list", "deb [trusted=yes] file:/srv/packages ./")
	m.copyDeb()
	m.run(`cd /srv/packages; deb=` + deb + `
		{ dpkg-deb -f $deb; echo "Filename: ./$deb"; stat -c 'Size: %s' $deb; echo "SHA256: $(sha256sum <$deb | cut -c -64)"; } >Packages
		mkdir /etc/apt/apt.conf.d /etc/apt/preferences.d; apt-get update`)
}

func (m *machine) apply(manifest string, flags ...string) deploytest.Result {
	m.t.Helper()
	m.write("/srv/site.pp", manifest)
	return m.try("puppet apply --detailed-exitcodes --color=false --strict=error --strict_variables " +
		"--modulepath /srv/modules --hiera_config /srv/hiera.yaml /srv/site.pp " + strings.Join(flags, " "))
}

// securedSite has gossip encryption, TLS for RPC and the API, and ACLs that deny by default.
type securedSite struct {
	*node
	config consultest.Config
	server *consultest.TestAgent
}

const include = "include consul_join"

func TestOneInclude(t *testing.T) {
	t.Parallel()
	deploytest.NeedIsolation(t)
	s := securedSite{
		config: consultest.Config{GossipKey: consultest.NewGossipKey(), CA: consultest.NewCA(), HTTPS: true, ACL: true},
	}
	s.server = newServer(t, s.config)
	s.config.Name, s.config.NodeID = "web", consultest.NewNodeID()
	web := s.config
	web.Extra = `service { name = "shop", token = "` + consultest.ManagementToken + `" }`
	s.node = newPuppetNode(t, web)
	s.dns.SetAddrs("consul.example.com", s.server.IP())
	s.write("/srv/node.yaml", deploytest.Example(t, "puppet.md", "consul_join::targets"))

	s.step("gives a joined and watched agent", s.converge)
	s.step("a clone is stopped", s.clone)
	s.step("a key rotation is followed", s.rotateKey)
	s.step("no secret is copied or logged", func() {
		search := fmt.Sprintf("grep -F -e %s -e %s -e %s", s.config.GossipKey, consultest.RecoveryToken, consultest.ManagementToken)
		s.try(search+" -r /etc/consul.d").Want(s.t, 0)
		s.try("journalctl -a | "+search+" -r - /etc/default /etc/systemd /etc/consul-join /run/credentials /var/cache/puppet").Want(s.t, 1)
	})
}

func (s securedSite) converge() {
	// With no retry_join, the packaged unit never finishes starting.
	s.run("systemctl enable --now --no-block consul")
	s.await(s.journal(agent) + " | grep 'Consul agent running'")
	s.want(agent, "ActiveState", "activating")

	s.apply(include, "--noop").Want(s.t, unchanged, "Package[consul-join]/ensure", "(noop)")
	s.try("test -e /usr/bin/consul-join").Want(s.t, 1)
	s.apply(include).Want(s.t, changed)
	s.want(watcher, "ActiveState", "active")
	s.wantShop()
	pids := s.show(agent+" "+watcher, "MainPID")
	s.apply(include).Want(s.t, unchanged)
	s.want(agent+" "+watcher, "MainPID", pids)

	s.reboot()
	s.await("systemctl is-active " + watcher)
	s.wantShop()
}

// wantShop waits until the catalog has the original's service at the original's address.
func (s securedSite) wantShop() {
	s.t.Helper()
	consultest.Eventually(s.t, s.shopIsListed)
}

func (s securedSite) shopIsListed() error {
	entries, _, err := s.server.API().Health().Service("shop", "", true, &api.QueryOptions{})
	if err == nil && (len(entries) != 1 || entries[0].Node.Address != s.consul.IP().String()) {
		return fmt.Errorf("the catalog has %d healthy shops, want the original's", len(entries))
	}
	return err
}

func (s securedSite) clone() {
	config := s.config
	config.RetryJoin = []string{s.server.Target()}
	clone := newPuppetNode(s.t, config)
	const consulsOwn = "service { 'consul': ensure => running, enable => true }\n"
	clone.apply(include).Want(s.t, changed|failed, "preflight refused:", "_conflict", "returned 78")
	clone.wantRefused("_conflict")
	clone.run("systemctl enable consul")
	clone.reboot()
	clone.wantRefused("_conflict")
	deploytest.Must(s.t, s.shopIsListed())

	// Under a name of its own it is let in, and watched with no settings at all.
	clone.run("echo 'node_name = \"web-2\", node_id = \"" + consultest.NewNodeID() + "\"' >/etc/consul.d/name.hcl")
	clone.apply(consulsOwn+include).Want(s.t, changed)
	clone.want(watcher, "ActiveState", "active")
	s.server.WaitStatus("web-2", consultest.Alive)
	clone.run("systemctl stop consul")
}

func (s securedSite) rotateKey() {
	operator, key := s.server.API().Operator(), consultest.NewGossipKey()
	consultest.Eventually(s.t, func() error { return operator.KeyringInstall(key, nil) })
	consultest.Eventually(s.t, func() error { return operator.KeyringUse(key, nil) })
	consultest.Eventually(s.t, func() error { return operator.KeyringRemove(s.config.GossipKey, nil) })

	// Only a look with the new key can tell this from a server that may be joined.
	pid := s.show(watcher, "MainPID")
	s.dns.SetAddrs("consul.example.com", consultest.New(s.t, consultest.Config{Server: true, Datacenter: "dc2", GossipKey: key}).IP())
	joins := s.journal(agent) + " | grep -c '(LAN) joining'"
	before := s.try(joins).Output
	s.run("systemctl reload " + watcher)
	s.await("systemctl show -p StatusText " + watcher + " | grep wrong_datacenter")
	s.want(watcher, "MainPID", pid)
	if s.run("journalctl --sync"); s.try(joins).Output != before {
		s.t.Fatal("the agent was made to join blind")
	}

	// encrypt still has the old key, with which preflight would refuse the start.
	s.dns.SetAddrs("consul.example.com", s.server.IP())
	s.run("systemctl stop consul; rm /opt/consul/serf/local.snapshot; systemctl start consul")
	s.await("systemctl is-active " + watcher)
	s.wantShop()
}

func TestAnAutoEncryptClientWithOnlyAnSRVName(t *testing.T) {
	t.Parallel()
	config := consultest.Config{GossipKey: consultest.NewGossipKey(), CA: consultest.NewCA(), ACL: true, AutoEncrypt: true}
	n := newPuppetNode(t, config)
	publishServer := func() *consultest.TestAgent {
		server := newServer(t, config)
		n.dns.SetAddrs("server.example.com", server.IP())
		n.dns.SetSRV("_gossip._tcp.example.com", dnstest.SRV{Host: "server.example.com", Port: server.LANAddr().Port()})
		return server
	}
	server := publishServer()
	manifest := deploytest.Example(t, "puppet.md", "write_retry_join =>")
	n.run("systemctl enable consul")
	n.apply(manifest).Want(t, changed)
	server.WaitStatus(n.consul.Name(), consultest.Alive)
	n.apply(manifest).Want(t, unchanged)

	n.step("set up by hand, after the server was replaced", func() {
		n.write("/etc/default/consul-join", deploytest.Example(n.t, "systemd.md", "CONSUL_JOIN_WRITE"))
		n.powerOff()
		server.Kill()
		server = publishServer()
		n.boot()
		n.await("systemctl is-active " + watcher)
		server.WaitStatus(n.consul.Name(), consultest.Alive)
	})
}

func TestParametersOfTheClass(t *testing.T) {
	t.Parallel()
	key := consultest.NewGossipKey()
	n := newPuppetNode(t, consultest.Config{GossipKey: key})
	n.run(`rm /etc/apt/sources.list; apt-get update; mv /etc/consul.d /etc/consul
		useradd --system agent; chown -R agent: /etc/consul /opt/consul; userdel consul
		sed -i 's/=consul$/=agent/; s/consul\.d/consul/' /usr/lib/systemd/system/consul.service; systemctl daemon-reload`)
	class := func(parameters string) string {
		return "class { 'consul_join': config_dir => '/etc/consul', user => 'agent', package_source => '/srv/packages/" + deb + "', " + parameters + " }"
	}
	server := newServer(t, consultest.Config{GossipKey: key})

	n.step("Puppet gives up on a target that is down, and the watcher does not", func() {
		dead := consultest.NewAddr(n.t).String()
		n.apply(class("targets => ['"+dead+"'], write_retry_join => true, timeout => 2")).Want(n.t, changed|failed, "connection refused")
		n.run("grep -F " + dead + " /etc/consul/consul-join-preflight.hcl")
		n.want(watcher, "ActiveState", "activating")
		n.want(watcher, "UnitFileState", "enabled")
	})

	n.step("a corrected target reaches the waiting watcher", func() {
		n.apply(class("targets => ['"+server.Target()+"']")).Want(n.t, changed)
		server.WaitStatus(n.consul.Name(), consultest.Alive)
		n.run("test ! -e /etc/consul/consul-join-preflight.hcl")
	})

	n.step("a crash that systemd mends does not end the wait", func() {
		const dropIn = "/etc/systemd/system/consul.service.d/crash.conf"
		n.write(dropIn, `[Service]
			ExecStart=
			ExecStart=sh -c 'mkdir /opt/consul/crashed && { sleep 1; exit 2; }; exec consul agent -config-dir=/etc/consul/'`)
		n.run("systemctl stop consul; systemctl daemon-reload")
		n.apply(class("targets => ['"+server.Target()+"']")).Want(n.t, changed)
		n.want(watcher, "ActiveState", "active")
		n.run("test -d /opt/consul/crashed; rm " + dropIn + "; systemctl daemon-reload")
	})

	n.step("a watcher that fails ends the wait", func() {
		n.run("systemctl stop " + watcher)
		bad := class("targets => ['" + server.Target() + "'], settings => { interval => soon }")
		n.apply(bad).Want(n.t, changed|failed, "soon", "returned 64")
		if log := n.run("journalctl --sync; journalctl -u " + watcher); strings.Count(log, "status=64") != 1 {
			n.t.Fatalf("want one failed start:\n%s", log)
		}
	})

	n.step("new settings reach the watcher as they are, and spare the agent", func() {
		const awkward = `$HOME "a\\b" %n ` + "`c`"
		n.write("/srv/awkward", awkward)
		// It names the server only if its argument is whole, and the sandbox holds.
		n.write("/srv/servers", `[ "$1" = "$(cat /srv/awkward)" ] && test -r /opt/consul/serf/local.keyring &&
			! touch /opt/consul/written && ! cat /proc/"$2"/environ && echo `+server.Target())
		pid, listen := n.show(agent, "MainPID"), consultest.NewAddr(n.t).String()
		target := "exec=sh /srv/servers '" + awkward + "' " + pid
		n.apply(class(fmt.Sprintf(`targets => ['%s', '%s'], requirement => all, ready => true, listen => '%s', preflight => false,
			settings => { 'allow-cidr' => ['192.0.2.0/24', '127.0.0.0/8'] }`,
			strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(target), server.Target(), listen))).Want(n.t, changed)
		n.try("busybox wget -qO- http://"+listen+"/metrics").Want(n.t, 0, "consul_join_ready 1", "consul_join_resolve_errors_total 0")
		n.try("tr '\\0' ' ' </proc/"+n.show(watcher, "MainPID")+"/environ").Want(n.t, 0,
			"CONSUL_JOIN_READY=true", "CONSUL_JOIN_REQUIRE=all", "CONSUL_JOIN_ALLOW_CIDR=192.0.2.0/24,127.0.0.0/8")
		n.want(agent, "MainPID", pid)
		n.want(agent, "ExecStartPre", "")
	})
}
