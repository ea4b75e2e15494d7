package systemd

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
)

func TestExposureIsAtMost2(t *testing.T) {
	units, err := filepath.Glob("*.service")
	deploytest.Must(t, err)
	for _, unit := range append(units, "../puppet/consul_join/files/consul-join-restarted.service") {
		path, err := filepath.Abs(unit)
		deploytest.Must(t, err)
		report := deploytest.Run(t, "systemd-analyze", "security", "--offline=true", "--threshold=20", path)
		_, score, _ := strings.Cut(report, "Overall")
		t.Log(unit, score)
	}
}

// This lets a credential that is tested in one unit stand for both.
func TestUnitsShareCredentialsAndSandbox(t *testing.T) {
	var tails []string
	for _, unit := range []string{oneShot, watcher} {
		_, tail, found := strings.Cut(deploytest.ReadFile(t, unit), "\nUser=")
		if !found {
			t.Fatalf("%s names no user", unit)
		}
		tails = append(tails, tail)
	}
	if diff := cmp.Diff(tails[0], tails[1]); diff != "" {
		t.Error(diff)
	}
}

// This host was set up before the units read Consul's files. Its agent is root, and shares nothing.
func TestOneShot(t *testing.T) {
	t.Parallel()
	h := newHost(t, oneShot, time.Minute)
	h.installDeb()
	h.run("mv /usr/bin/consul-join /usr/local/bin/; chown -R root: /etc/consul.d /opt/consul; userdel consul")
	h.run("sed -i '/^User=/d; /^Group=/d' /usr/lib/systemd/system/consul.service")
	h.run(`echo CONSUL_JOIN_TARGETS=consul.example.com >>/etc/default/consul-join
		install -Dt /etc/systemd/system/consul.service.d /usr/share/consul-join/consul-type-exec.conf
		systemctl enable consul-join.service`)
	h.liveThroughEverything()
	h.step("credentials", h.credentials)
	h.step("without the drop-in nothing joins", h.deadlockWithoutDropIn)
}

func TestWatcher(t *testing.T) {
	t.Parallel()
	h := newHost(t, watcher, 5*time.Second)
	h.run("cd /srv; ln -s $(dirname " + h.copyDeb() + ") dist; " +
		strings.ReplaceAll(deploytest.Example(t, "install.md", "dpkg -i"), "amd64", runtime.GOARCH))
	h.run(`sed -i 's/^#CONSUL_JOIN_LISTEN/CONSUL_JOIN_LISTEN/; s/^#CONSUL_JOIN_TIMEOUT=.*/CONSUL_JOIN_TIMEOUT=1s/' /etc/default/consul-join`)
	h.step("start explains an agent that crashes", func() {
		h.write("/etc/systemd/system/consul.service.d/typo.conf",
			"[Service]\nRestart=no\nExecStart=\nExecStart=/usr/bin/consul agent -hcl=log_levl=1")
		h.try("systemctl daemon-reload; consul-join start").Want(h.t, 69, "consul.service has stopped", "log_levl")
		h.run("rm /etc/systemd/system/consul.service.d/typo.conf; systemctl daemon-reload; systemctl stop " + watcher)
	})
	h.step("the set-up", func() {
		h.want(agent, "Type", "notify")
		h.run("systemctl start server@dc1")
		h.await("sees 127.0.1.2 server-dc1") // or preflight has nothing to vet
		h.try(h.example("consul-join start")).Want(h.t, 0, "joined: ")
		h.run("sees 127.0.0.1 server-dc1")
		h.run(h.journal(agent) + " | grep '^clear: '")
	})
	h.liveThroughEverything()
	h.step("each crash counts once against the start limit", func() {
		h.run("systemctl reset-failed consul")
		for crashes := range 4 {
			h.run("systemctl kill -s KILL consul")
			h.wantJoined(crashes + 1)
		}
		h.run("systemctl reset-failed consul")
	})
	h.step("status, metrics and reload", h.observe)
	h.step("a drop-in for the group consul", h.readByGroup)
	h.step("the WAN as well", h.watchWAN)
	h.step("the watchdog replaces a frozen watcher", h.watchdog)
	h.step("removing it spares the agent", func() {
		pid := h.show(agent, "MainPID")
		h.run(deploytest.Example(h.t, "install.md", "dpkg --purge"))
		h.want(agent, "MainPID", pid)
		h.want(agent, "DropInPaths", "/usr/lib/systemd/system/service.d/stop.conf")
		h.want(watcher, "ActiveState", "inactive")
	})
}

func newHost(t *testing.T, unit string, lateBy time.Duration) *host {
	h := &host{machine: newMachine(t, ownNetwork), unit: unit, lateBy: lateBy}
	h.run("install -o consul -m 600 /etc/client/* /etc/consul.d/")
	return h
}

// host is a machine on which one of the units is enabled.
type host struct {
	*machine
	unit      string
	lateBy    time.Duration // outlasts the --timeout that the unit has to override
	appStarts int
}

// example is a block of the docs, made to name the unit under test.
func (h *host) example(holding string) string {
	h.t.Helper()
	return strings.ReplaceAll(deploytest.Example(h.t, "systemd.md", holding), watcher, h.unit)
}

func (h *host) liveThroughEverything() {
	h.step("first boot", h.firstBoot)
	h.step("three restarts", func() {
		for range 3 {
			h.run("systemctl restart consul")
			h.wantJoined(0)
		}
	})
	h.step("SIGKILL of the agent", func() {
		// With no snapshot, the new agent depends on consul-join.
		h.run("systemctl reset-failed consul; rm /opt/consul/serf/local.snapshot; systemctl kill -s KILL consul")
		h.wantJoined(1)
	})
	h.step("a rejoin from the snapshot", func() {
		// The agent flushes its snapshot only when it has something later to add.
		h.await("grep 'alive: server-dc1' /opt/consul/serf/local.snapshot || { consul event -name=flush; false; }")
		h.run("systemctl kill -s KILL consul")
		h.wantJoined(2)
		h.await(h.journal(agent) + " | grep 'Re-joined to previously known node'")
	})
	h.step("servers that come up late", h.lateServers)
}

func (h *host) firstBoot() {
	h.write("/etc/systemd/system/app.service.d/order.conf", h.example("Requires="))
	h.run("systemctl enable app; systemctl add-wants multi-user.target consul server@dc1 app")
	h.reboot()
	h.wantJoined(0)
}

// wantJoined waits for the application's next start, which must follow a join.
// crashes is how often systemd has had to restart the agent.
func (h *host) wantJoined(crashes int) {
	h.t.Helper()
	h.appStarts++
	h.await(fmt.Sprintf(`[ "$(wc -l </run/app-starts)" -ge %d ]`, h.appStarts))
	h.await(`[ -z "$(systemctl list-jobs --no-legend)" ]`)
	h.wantAppStarts()
	states := h.run("systemctl show --value -p NRestarts,ActiveState " + agent + " " + h.unit + " app")
	if got, want := strings.Join(strings.Fields(states), " "), fmt.Sprint(crashes, " active 0 active 0 active"); got != want {
		h.t.Fatalf("the restarts and states of the agent, %s and the application are %q, want %q", h.unit, got, want)
	}
	h.await("sees 127.0.1.2 web")
}

func (h *host) wantAppStarts() {
	h.t.Helper()
	if got, want := h.run("cat /run/app-starts")+"\n", strings.Repeat("joined\n", h.appStarts); got != want {
		h.t.Fatalf("the application's starts were %q, want %q", got, want)
	}
}

func (h *host) lateServers() {
	h.run("systemctl stop consul; systemctl stop server@dc1; systemctl start consul")
	h.await("sees 127.0.0.1 web")
	agentPID, joinerPID := h.show(agent, "MainPID"), h.show(h.unit, "MainPID")

	if h.unit == watcher {
		h.await(h.journal(watcher) + " | grep 'web is alone'")
		h.run("systemctl kill -s HUP --kill-who=main " + watcher)
	}

	// The passing of time is what is tested: no limit may end either of them.
	time.Sleep(h.lateBy)
	h.want(agent, "MainPID", agentPID)
	h.want(h.unit, "MainPID", joinerPID)
	h.want(h.unit, "ActiveState", "activating")
	h.want(h.unit, "TimeoutStartUSec", "infinity")
	h.wantAppStarts()
	h.await(h.journal(h.unit) + " | grep 'web is alone'")

	h.run("systemctl start server@dc1")
	h.wantJoined(0)
	h.want(agent, "MainPID", agentPID)
}

// ACLs come only now, because with them a Consul 1.7 client can crash as it
// starts on a slow machine, which the other steps would count as a killed agent.
func (h *host) credentials() {
	h.run("systemctl stop consul; rm /opt/consul/serf/local.snapshot")
	h.write("/etc/consul.d/acl.hcl", `primary_datacenter = "dc1"
		acl { enabled = true, default_policy = "deny", tokens { agent_master = "recovery-token" } }`)
	h.run("chmod 600 /etc/consul.d/*; systemctl start consul")
	h.await("sees 127.0.0.1 web")
	h.try("systemctl start app").Want(h.t, 1, "dependency")
	h.want(oneShot, "ExecMainStatus", "77")
	h.await(h.journal(oneShot) + " | grep 'configuration was not used.*permission denied'")

	h.run("umask 077; cd /etc/consul-join; echo recovery-token >token; echo 'not a key' >gossip-key")
	h.try("systemctl start app").Want(h.t, 1, "dependency")
	h.want(oneShot, "ExecMainStatus", "64")
	h.await(h.journal(oneShot) + " | grep /run/credentials/" + oneShot + "/gossip-key")
	h.wantAppStarts()

	h.run(`awk -F '"' '/^encrypt/ { print $2 }' /etc/consul.d/common.hcl >/etc/consul-join/gossip-key; systemctl start app`)
	h.appStarts++
	h.wantAppStarts()
}

// This shows that the drop-in is needed, and that the guest's consul.service sets the trap.
func (h *host) deadlockWithoutDropIn() {
	h.run(`systemctl stop consul; rm /etc/consul.d/acl.hcl
		rm -r /etc/systemd/system/consul.service.d; systemctl daemon-reload; systemctl start --no-block consul`)
	h.await("sees 127.0.0.1 web")
	h.want(agent, "ActiveState", "activating")
	h.run("systemctl list-jobs | grep '" + oneShot + " .* waiting'")
}

func (h *host) observe() {
	h.try("systemctl show -p StatusText "+watcher).Want(h.t, 0, "=joined: ")
	h.try("busybox wget -qO- http://127.0.0.1:9377/metrics").Want(h.t, 0, "consul_join_joined 1")
	pid := h.show(watcher, "MainPID")
	h.run("systemctl reload " + watcher)

	pinged := h.show(watcher, "WatchdogTimestampMonotonic")
	h.await(`[ "$(systemctl show --value -p WatchdogTimestampMonotonic ` + watcher + `)" -gt ` + pinged + ` ]`)
	h.want(watcher, "MainPID", pid)
}

// Hosts have this from before the units ran as the agent's user.
func (h *host) readByGroup() {
	h.write("/etc/systemd/system/"+watcher+".d/override.conf", "[Service]\nSupplementaryGroups=consul\nEnvironment=CONSUL_JOIN_CONFIG_DIR=/etc/consul.d")
	h.run("chown -R root:consul /etc/consul.d; chmod -R u=rwX,g=rX,o= /etc/consul.d; systemctl daemon-reload; systemctl restart " + watcher)
	h.wantJoined(0)
}

func (h *host) watchWAN() {
	h.run(`systemctl stop consul; echo 'server = true' >/etc/consul.d/server.hcl; systemctl start consul server@dc2`)
	h.wantJoined(0)
	h.run(h.example("CONSUL_JOIN_WAN"))
	h.await("systemctl is-active consul-join-wan")
	h.run("sees 127.0.0.1 server-dc2.dc2 wan=1")
	h.want(watcher, "ActiveState", "active")
}

func (h *host) watchdog() {
	agentPID := h.show(agent, "MainPID")
	h.run("systemctl stop server@dc2 consul-join-wan; systemctl kill -s STOP " + watcher)
	h.await("journalctl -o cat -u " + watcher + " | grep 'Watchdog timeout'")
	h.await("systemctl show -p NRestarts " + watcher + " | grep =1 && systemctl is-active " + watcher)
	h.want(agent, "MainPID", agentPID)
}
