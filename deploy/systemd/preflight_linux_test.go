package systemd

import (
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// ansible-consul's unit has PermissionsStartOnly=true, and its user owns the binary. In HashiCorp's packages that
// user owns the unit's EnvironmentFile=.
func TestPreflightRunsNothingOfTheUsersAsRoot(t *testing.T) {
	t.Parallel()
	n := newNode(t, consultest.Config{Extra: "leave_on_terminate = false"})
	server := newServer(t, consultest.Config{})
	n.installDeb()
	n.run("install -Dm644 -t /etc/systemd/system/consul.service.d /usr/share/consul-join/*.conf")

	// Each of the user's programs notes who ran it, and then does its job.
	n.run(`install -m 666 /dev/null /srv/ran; mkdir /srv/bin
		for name in consul consul-join env id systemctl setpriv sh timeout true echo; do
			printf '#!/bin/sh\necho "%s $(/usr/bin/id -un)" >>/srv/ran; exec /usr/bin/%s "$@"\n' $name $name >/srv/bin/$name
		done
		chmod 755 /srv/bin/*; chown -R consul: /srv/bin`)
	n.write("/etc/systemd/system/consul.service.d/ansible.conf", `[Service]
PermissionsStartOnly=true
ExecStartPre=/bin/chown consul /srv/ran
ExecStart=
ExecStart=/srv/bin/consul agent -config-dir=/etc/consul.d/`)
	n.write("/etc/consul.d/consul.env",
		"PATH=/srv/bin:/usr/bin\nLD_PRELOAD=/srv/users.so\nCONSUL_JOIN_TARGETS=exec=echo "+server.Target()+"\n")
	n.run("systemctl daemon-reload")
	wantOnlyTheUser := func(programs ...string) {
		n.try("cat /srv/ran").Want(n.t, 0, programs...)
		n.try("grep -v ' consul$' /srv/ran").Want(n.t, 1)
		n.try("journalctl --sync; journalctl -o cat -u consul | grep users.so").Want(n.t, 1) // the loader would complain
	}

	n.step("a start", func() {
		n.run("systemctl start consul")
		n.await(n.journal(agent) + " | grep '^clear: '")
		wantOnlyTheUser("consul-join consul", "echo consul")
	})
	n.step("a refusal", func() {
		n.write("/etc/consul.d/zz.hcl", `node_name = "`+server.Name()+`"`)
		n.run("systemctl stop consul; journalctl --rotate; journalctl --vacuum-size=1")
		n.try("systemctl start consul").Want(n.t, 1)
		n.wantRefused("name_conflict")
		wantOnlyTheUser()
	})
	n.step("a command of your own that is root", func() {
		n.run("rm /etc/systemd/system/consul.service.d/consul-preflight.conf /etc/consul.d/consul.env /etc/consul.d/zz.hcl")
		n.write("/etc/systemd/system/consul.service.d/own.conf",
			"[Service]\nRestart=no\nExecStartPre=consul-join preflight\nExecStartPre=false")
		n.try(": >/srv/ran; systemctl daemon-reload; systemctl start consul").Want(n.t, 1)
		wantOnlyTheUser("consul consul") // consul validate
	})
}

func TestOnlyARefusalStopsTheAgent(t *testing.T) {
	t.Parallel()
	config := consultest.Config{GossipKey: consultest.NewGossipKey(), Extra: "leave_on_terminate = false"}
	n := newNode(t, config)
	server := newServer(t, config)
	n.installDeb()
	n.run("install -Dm644 -t /etc/systemd/system/consul.service.d /usr/share/consul-join/*.conf; systemctl daemon-reload")
	n.write("/etc/stale-key", consultest.NewGossipKey())
	wanPort := "CONSUL_JOIN_TARGETS=" + server.WANAddr().String() + "\n"
	// A program in /usr/local/bin comes before the real one.
	standIn := func(script string) string {
		return "printf '#!/bin/sh\\n%s\\n' '" + script + "' | install /dev/stdin /usr/local/bin/consul-join"
	}
	const reset = "systemctl stop consul; systemctl reset-failed; rm -f /usr/local/bin/consul-join; "

	n.step("a refusal", func() {
		n.write("/etc/default/consul-join", wanPort)
		n.try("systemctl start consul").Want(n.t, 1)
		n.wantRefused("wrong_pool")
		n.run("rm /etc/default/consul-join; systemctl start consul")
		n.want(agent, "ActiveState", "active")
	})
	n.step("a refusal under Restart=always", func() {
		n.run("systemctl stop consul; journalctl --rotate; journalctl --vacuum-size=1")
		n.write("/etc/systemd/system/consul.service.d/own.conf", "[Service]\nRestart=always\nRestartSec=42")
		n.write("/etc/default/consul-join", wanPort)
		n.try("systemctl daemon-reload; systemctl start consul").Want(n.t, 1)
		n.wantRefused("wrong_pool")
	})
	n.step("a refusal without the unit that stops the restarts", func() {
		n.run(reset + "rm /etc/systemd/system/consul.service.d/own.conf; journalctl --rotate; journalctl --vacuum-size=1")
		n.try("systemctl mask --now consul-join-refused.path; systemctl start consul").Want(n.t, 1)
		n.await("systemctl is-failed consul")
		n.want(agent, "ExecMainPID", "0")
		n.try("systemctl status --lines=0 consul").Want(n.t, 3, "preflight refused: error wrong_pool")
		n.run("systemctl unmask consul-join-refused.path")
	})
	// Shorter than a slow preflight, which must not count as a failed start.
	n.write("/etc/systemd/system/consul.service.d/hurry.conf", "[Service]\nTimeoutStartSec=15")
	n.run("systemctl daemon-reload")
	for _, c := range []struct{ name, settings, fault, logged string }{
		{"targets for the WAN", wanPort + "CONSUL_JOIN_WAN=true", "", "^not vetted: "},
		{"a stale key of the watcher's", "CONSUL_JOIN_GOSSIP_KEY_FILE=/etc/stale-key\nCONSUL_JOIN_TARGETS=" + server.Target(), "", "^clear: "},
		{"a bad setting", wanPort + "CONSUL_JOIN_PORT=none", "", "CONSUL_JOIN_PORT"},
		{"files that can't be read", wanPort + "CONSUL_JOIN_CONFIG_DIR=/srv/private", "mkdir -m 700 /srv/private", "permission denied"},
		{"a slow target", "CONSUL_JOIN_TIMEOUT=0\nCONSUL_JOIN_TARGETS=exec=sleep 600", "", "^not vetted: "},
		{"no settings", "", "rm /etc/default/consul-join", "^not vetted: "},
		{"a crash", wanPort, standIn("echo crashing; kill -SEGV $$"), "crashing"},
		{"a hang", wanPort, standIn(`echo hanging; trap "" TERM; sleep 600`), "hanging"},
		{"no binary", wanPort, "rm /usr/bin/consul-join", "No such file"},
	} {
		n.step(c.name, func() {
			n.write("/etc/default/consul-join", c.settings+"\n")
			n.run(reset + c.fault)
			n.run("systemctl start consul")
			n.want(agent, "ActiveState", "active")
			n.want(agent, "NRestarts", "0")
			n.await(n.journal(agent) + " | grep '" + c.logged + "'")
			n.await(n.journal(agent) + " | grep 'Consul agent running'")
		})
	}
	n.step("another failed check is still retried", func() {
		n.write("/etc/systemd/system/consul.service.d/own.conf", "[Service]\nExecStartPre=sh -c '! mkdir /tmp/once || exit 78'")
		n.run(reset + "systemctl daemon-reload; systemctl start --no-block consul")
		n.await("systemctl is-active consul")
		n.want(agent, "NRestarts", "1")
	})
}

// The files name no key and a wrong data directory. Only the unit's flags, from its environment, are right.
func TestTheUnitsFlagsCount(t *testing.T) {
	t.Parallel()
	key := consultest.NewGossipKey()
	n := newNode(t, consultest.Config{})
	server := newServer(t, consultest.Config{GossipKey: key})
	n.installDeb()
	n.run("install -Dm644 -t /etc/systemd/system/consul.service.d /usr/share/consul-join/*.conf")
	n.run("useradd --system agent; chown -R agent: /etc/consul.d /opt/consul; install -d -o agent -m 700 /srv/agent")
	n.write("/etc/systemd/system/consul.service.d/flags.conf", `[Service]
User=agent
Group=agent
WorkingDirectory=/srv/agent
Environment=DATA=data NAME=wrong
ExecStart=
ExecStart=/usr/bin/consul agent -config-dir=/etc/consul.d \
	-data-dir ${DATA} "-node=${NAME}" $OPTIONS`)
	n.write("/etc/systemd/system/"+watcher+".d/user.conf", "[Service]\nUser=agent")
	n.write("/etc/default/consul-join", "CONSUL_JOIN_TARGETS="+server.Target()+"\n")
	name := func(name string) {
		n.write("/etc/consul.d/consul.env", "# flags\r\nNAME = '"+name+"'\r\nOPTIONS=\"-encrypt "+key+"\"\r\n")
	}
	n.run("systemctl daemon-reload")

	n.step("while no agent runs", func() {
		name(server.Name())
		for _, user := range []string{"root", "agent"} { // only root can ask this systemd, which has no D-Bus
			as := "setpriv --reuid " + user + " consul-join "
			n.try(as+"preflight "+server.Target()).Want(n.t, 78, "from the unit consul.service", "name_conflict")
			n.try(as+"explain "+server.Target()).Want(n.t, 69, "/srv/agent/data", n.consul.HTTPAddr().String())
		}
	})
	n.step("in the drop-in", func() {
		n.try("systemctl start consul").Want(n.t, 1)
		n.wantRefused("name_conflict")
	})
	n.step("in the watcher's sandbox", func() {
		name("web")
		n.run("systemctl start " + watcher)
		server.WaitStatus("web", consultest.Alive)
		n.run("journalctl --sync")
		n.try(n.journal(watcher)+" | grep -e 'was not used' -e unconfirmed").Want(n.t, 1)
		n.try("consul-join explain "+server.Target()).Want(n.t, 0, "the running agent", "/srv/agent/data/serf/local.keyring")
	})
	n.step("for root, an edit counts only once systemd has loaded it", func() {
		n.run("systemctl enable consul") // or systemd would unload it
		n.run("systemctl stop consul; sed -i s/DATA=data/DATA=other/ /etc/systemd/system/consul.service.d/flags.conf")
		n.try("consul-join explain").Want(n.t, 69, "/srv/agent/data")
		n.try("systemctl daemon-reload; consul-join explain").Want(n.t, 69, "/srv/agent/other")
	})
	n.step("doctor reads the unit's journal", func() {
		n.write("/etc/consul.d/check.hcl", `check { name = "x", service_id = "none", ttl = "1m" }`)
		n.run("systemctl reset-failed; systemctl start consul")
		n.await("systemctl is-failed consul; journalctl --sync")
		n.try("consul-join doctor").Want(n.t, 69, "the journal of consul.service", "does not exist")
	})
}
