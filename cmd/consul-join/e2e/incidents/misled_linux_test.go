package incidents

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

// These are the answers of Vault 1.21.4 to GET /v1/agent/self.
func TestAVaultAtTheAgentsAddress(t *testing.T) {
	t.Parallel()
	for code, body := range map[int]string{
		http.StatusServiceUnavailable: `{"errors":["Vault is sealed"]}`,
		http.StatusForbidden:          `{"errors":["permission denied"]}`,
	} {
		vault := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(code)
			fmt.Fprintln(w, body)
		}))
		t.Cleanup(vault.Close)
		run(t, "doctor", "--http-addr", vault.URL).Finds(69, "error agent_unreachable").
			Says("does not answer as a Consul agent", "Vault", body)
	}
}

func TestTargetsBehindAGatewayThatLeadsNowhere(t *testing.T) {
	t.Parallel()
	host := netns.NewHost(t)
	gateway, unused := host.Neighbour(), host.Neighbour() // the tests' network forwards nothing
	host.Run("ip", "route", "add", "default", "via", unused.String())
	host.Run("ip", "route", "add", "198.51.100.0/24", "via", gateway.String())
	netns.Drop(t, netns.OnTheWay, "ip daddr %s tcp dport 8301", unused)
	a := consultest.New(t, config{IP: host.IP, Under: host.Enter})
	onTheHost := func(targets ...string) clitest.Diagnosis {
		args := []string{"doctor", "--json", "--timeout", clitest.Soon.String(), "--config-dir", a.ConfigDir()}
		return decode(t, clitest.Command{Args: append(args, targets...), Under: host.Enter}.Run(t))
	}
	onTheHost("198.51.100.1", "198.51.100.2").Finds(1, "error no_answer").Says("routing", "gateway "+gateway.String())
	onTheHost(netip.AddrPortFrom(unused, 8301).String()).Finds(1, "error no_answer").Result.WantNoOutput("routing")
}

func TestTheOnlyServerIsBackAtANewAddress(t *testing.T) {
	t.Parallel()
	server := newServer(t, config{})
	client := newClient(t, server, config{})
	server.ForgetMembers()
	server.Move()
	client.WaitStatus(server.Name(), consultest.Failed)
	server.Start()
	server.WaitLeader()
	doctor(t, client, server.Target()).Finds(1, "error join_needed").Says(server.Name()+" has moved", "30 s")
	clitest.Command{Args: []string{"ensure", "--json", "--retry-max=2", "--config-dir", client.ConfigDir(),
		server.Target()}}.
		Start(t).Outcome().Exits(1, "not_joined").Says(server.Name()+" has moved", "30 s")
}

// Before Consul 1.17 DNS has no token of its own. So the agent's default token stands in for that, and a proxy
// gives the API another default.
func TestDNSWithATokenOfItsOwn(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	server := newServer(t, consultest.Steady(config{ACL: true}))
	examine := func(dnsRules string, args ...string) clitest.Diagnosis {
		a := joined(t, server, config{ACL: true, Extra: withDNS +
			tokens("default = %q", server.NewToken(`node_prefix "" { policy = "read" } `+dnsRules)) +
			fmt.Sprintf(`services { name = "api", token = %[1]q, check { ttl = "1h" } }
				services { name = "web", token = %[1]q }`, consultest.ManagementToken)})
		a.WaitLogged("service=web")
		forNothing := server.NewToken(`key "none" { policy = "read" }`)
		proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: a.HTTPAddr().String()})
			r.Out.Header.Set("X-Consul-Token", cmp.Or(r.In.Header.Get("X-Consul-Token"), forNothing))
		}})
		t.Cleanup(proxy.Close)
		return doctor(t, a, append(args, "--http-addr", proxy.URL)...)
	}
	examine(`service_prefix "" { policy = "read" }`).Finds(0).Skips("targets")
	examine(`service "consul" { policy = "read" }`).Finds(0, "warning dns_denied").Says("web.service")
	setting := writeFile(t, t.TempDir(), "dns.hcl", tokens("dns = %q", consultest.ManagementToken))
	examine(`service "web" { policy = "read" }`, "--config-file", setting).Finds(0).Skips("targets", "dns")
}

func TestAServerWhoseWALCannotBeOpened(t *testing.T) {
	t.Parallel()
	consultest.NeedVersion(t, 1, 15)
	netns.Need(t) // for root
	a := newServer(t, config{Extra: `raft_logstore { backend = "wal" }`})
	a.Kill()
	withConsul(t, a, "preflight").Finds(0)

	meta := writeFile(t, a.DataDir(), "raft/wal/wal-meta.db", strings.Repeat("x", 1<<15))
	cannotStart(t, a, meta+" is damaged", "move the raft directory aside")

	const nobody = 65534
	must(t, filepath.WalkDir(filepath.Dir(a.DataDir()), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == meta {
			return err
		}
		return os.Lchown(path, nobody, nobody)
	}))
	doctor(t, a).Finds(69, "error agent_not_running").Says("can't write "+meta, "chown")
}

func TestAClusterWithoutAGossipKeyNeedsNone(t *testing.T) {
	t.Parallel()
	servers := consultest.NewCluster(t, 2, config{})
	client := servers.NewClient(config{})
	client.WaitLogged("Synced node info") // or that write would hang first, and keep the service out
	servers[1].Kill()
	servers[0].WaitLeaderless()
	register(t, client, "web")
	client.WaitHoldingBack()
	bareDoctor(t, client).FailsWith("quorum_lost").Result.WantNoOutput("key is needed")
}
