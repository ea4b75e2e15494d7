package e2e

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

func TestABadElementOfTheAgentsOwnList(t *testing.T) {
	t.Parallel()
	server, names := newServer(t, config{}), dnstest.New(t)
	names.SetAddrs("consul.turkey.test", server.IP())
	// With "dns+" it is no name to Consul, which so asks no DNS server of this host.
	name := fmt.Sprintf("dns+consul.turkey.test:%d", server.LANAddr().Port())
	client := consultest.New(t, config{RetryJoin: []string{"http://127.0.0.1:1", "provider=nosuch x=y", name}})

	ensure(t, client, "--dns-server", names.Addr().String()).joins().warns("http://127.0.0.1:1").warns("provider=nosuch")
	clitest.Run(t, "check", "--http-addr", client.URL(), server.Target(), "http://127.0.0.1:1").WantCode(64)
}

func TestASettingThatDeniesARequestIsNamed(t *testing.T) {
	t.Parallel()
	target := newServer(t, config{}).Target()
	for setting, value := range map[string]string{"allow_write_http_from": "192.0.2.0/24", "block_endpoints": "/v1/agent/join"} {
		client := consultest.New(t, config{Extra: fmt.Sprintf("http_config { %s = [%q] }", setting, value)})
		ensure(t, client, target, "--retry-max", "1").exits(77, "access_denied").says("http_config." + setting)
	}
}

func TestEnterpriseVariablesHaveNoEffect(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, config{}), newClient(t)
	clitest.Command{
		Args: []string{"ensure", "--json", "--http-addr", client.URL(), server.Target()},
		Env:  []string{"CONSUL_PARTITION=web", "CONSUL_NAMESPACE=shop"},
	}.Start(t).Outcome().Joins()
}

func TestAnAgentAtItsLimitOfConnections(t *testing.T) {
	t.Parallel()
	const limit = 5
	client := consultest.New(t, config{Extra: fmt.Sprintf("limits { http_max_conns_per_client = %d }", limit)})
	// Each holds its place once it is answered. Until then, the harness's last one may.
	for range limit {
		consultest.Eventually(t, func() error {
			conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", client.HTTPAddr().String())
			if err != nil {
				return err
			}
			t.Cleanup(func() { _ = conn.Close() })
			_, _ = fmt.Fprint(conn, "GET /v1/agent/members HTTP/1.1\r\nHost: consul\r\n\r\n")
			if status, err := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, "200") {
				return fmt.Errorf("got %q and %w", status, err)
			}
			return nil
		})
	}
	for range 10 {
		got := clitest.Start(t, "check", "--json", "--http-addr", client.URL(), consultest.NewAddr(t).String()).Outcome()
		if got.Exits(69, "agent_unreachable").Says("http_max_conns_per_client"); got.Result.Stderr != "" {
			t.Fatalf("want nothing on standard error from %s", got.Result)
		}
	}
}

func TestAnAutoEncryptClientsCertificateComesFromTheMeshCA(t *testing.T) {
	t.Parallel()
	ca := consultest.NewCA()
	server, https := newServer(t, config{CA: ca, AutoEncrypt: true}), consultest.NewAddr(t)
	client := consultest.New(t, config{
		CA: ca, AutoEncrypt: true, RetryJoin: []string{server.Target()},
		Extra: fmt.Sprintf("addresses { https = %q }\nports { https = %d }", https.Addr(), https.Port()),
	})
	client.WaitLeader()
	checkAt(t, "https://"+https.String(), "--ca-file", client.TLS().CA, server.Target()).exits(77, "tls_failed").says("mesh CA", "/v1/connect/ca/roots")

	roots, _, err := server.API().Connect().CARoots(nil)
	if err != nil {
		t.Fatal(err)
	}
	checkAt(t, "https://"+https.String(), "--ca-file", writeFile(t, roots.Roots[0].RootCertPEM), "--tls-server-name", "localhost", server.Target()).isJoined()
}

func TestBadTLSFilesAreRefusedWithoutAnEcho(t *testing.T) {
	t.Parallel()
	files, address := consultest.NewUnstarted(t, config{HTTPS: true}).TLS(), "https://"+consultest.NewAddr(t).String()
	key, err := os.ReadFile(files.ClientKey)
	if err != nil {
		t.Fatal(err)
	}
	endless := t.TempDir()
	if err := os.Symlink("/dev/zero", filepath.Join(endless, "ca.pem")); err != nil {
		t.Skip(err)
	}
	for _, flags := range [][]string{{"--ca-file"}, {"--ca-path"}, {"--client-key", files.ClientKey, "--client-cert"}, {"--client-cert", files.ClientCert, "--client-key"}} {
		run := func(value string) clitest.Result {
			return clitest.Run(t, with([]string{"check", "--http-addr", address, "127.0.0.1"}, with(flags, value)...)...).WantCode(64)
		}
		run(filepath.Join(endless, "ca.pem")).WantOutput("4 MiB")
		run(" " + string(key)).WantNoOutput(strings.Split(string(key), "\n")[1][:20])
	}
	clitest.Run(t, "check", "--http-addr", address, "--ca-path", endless, "127.0.0.1").WantCode(64).WantOutput("4 MiB")
}
