package incidents

import (
	"fmt"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

const withDNS = "ports { dns = 8600 }\n"

func tokens(settings string, args ...any) string {
	return "acl { tokens { " + fmt.Sprintf(settings, args...) + " } }\n"
}

func TestWhatACLsKeepFromApplications(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	server := newServer(t, consultest.Steady(config{ACL: true}))
	const readAll = `node_prefix "" { policy = "read" } service_prefix "" { policy = "read" }`
	reader := server.NewToken(readAll)
	forDB := server.NewToken(`node_prefix "" { policy = "write" } service "db" { policy = "write" }`)
	forWeb := server.NewToken(`node_prefix "" { policy = "read" } service "web" { policy = "write" }`)
	client := func(extra string) *agent {
		a := joined(t, server, config{ACL: true, Extra: extra})
		a.WaitLeader()
		a.WaitRegistered()
		return a
	}
	service := func(name, token string) string {
		return fmt.Sprintf("services { name = %q, token = %q }\n", name, token)
	}

	noDefault, readsAll := client(withDNS), client(withDNS+tokens("default = %q", reader))
	readsOne := client(withDNS + tokens("agent = %q, default = %[1]q", forDB) + service("db", "") + service("web", forWeb))
	readsOne.WaitLogged("service=web")
	readsOne.WaitLogged("service=db")
	consultest.WantQuiet(t, []*agent{server, noDefault, readsAll, readsOne}, func() {
		doctor(t, noDefault).Finds(0, "warning dns_denied").Says("acl.tokens.default")
		doctor(t, readsAll).Finds(0).Skips("targets")
		doctor(t, readsOne).Finds(0).Skips("targets")
	})

	onlyConsul := server.NewToken(`node_prefix "" { policy = "read" } service "consul" { policy = "read" }`)
	doctor(t, client(withDNS+tokens("default = %q", onlyConsul)+service("web", forWeb))).Finds(0,
		"warning dns_denied").Says("web.service")

	unknown := consultest.NewNodeID()
	for name, c := range map[string]struct {
		extra string
		says  []string
	}{
		"a service's own token": {tokens("agent = %q", forDB) + service("db", forDB) + service("web", forDB),
			[]string{"the service web", "its own token in"}},
		"an unknown one": {tokens("agent = %q", forDB) + service("web", unknown),
			[]string{"the service web", "do not know its own token"}},
		"no default token": {service("web", ""), []string{"the service web", "acl.tokens.default"}},
		"a check": {tokens("default = %q", reader) + `check { name = "disk", ttl = "1h" }`,
			[]string{"the check disk", "node:write"}},
		"the agent's token": {tokens("agent = %q", unknown) + service("web", forWeb),
			[]string{"do not know the token in acl.tokens.agent"}},
	} {
		a := client(c.extra)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			doctor(t, a).Finds(1, "error not_registered").Says(c.says...).Result.WantNoOutput(unknown, forDB, forWeb, reader)
		})
	}
}

func TestWhatApplicationsMissWithoutACLs(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	a := newServer(t,
		config{Extra: withDNS + `domain = "example."` + "\n" + `service { name = "web", check { ttl = "1h" } }`})
	a.WaitLogged("Synced service")
	doctor(t, a).Finds(0).Result.WantOutput("consul.service.example.", "critical check: service:web")

	// As Notepad saves it.
	file := writeFile(t, a.ConfigDir(), "30-new.json", "{\r\n\"Service\": {\"Name\": \"db\"}\r\n}\r\n")
	doctor(t, a).Finds(1, "error not_registered").Says("the service db", file, "consul reload")
	consultest.Eventually(t, a.API().Agent().Reload)
	consultest.Eventually(t, func() error { return a.API().Agent().EnableNodeMaintenance("") })
	doctor(t, a).Finds(0, "warning in_maintenance")
	consultest.Eventually(t, a.API().Agent().DisableNodeMaintenance)

	netns.Drop(t, netns.OnTheWay, "ip daddr %s udp dport 8600", a.IP())
	doctor(t, a).Finds(1, "error dns_failed").Says("8600/udp")
}

func TestAClientThatLimitsItsRequests(t *testing.T) {
	t.Parallel()
	client := joined(t, newServer(t, config{DefaultGossip: true}),
		config{Extra: "limits { rpc_rate = 0.01, rpc_max_burst = 1 }"})
	doctor(t, client).Finds(1, "error rate_limited").Says("limits.rpc_rate")
}
