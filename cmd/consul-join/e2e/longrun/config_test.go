//go:build unix

package longrun

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// setRetryJoin writes targets that a running agent does not read, so that any join is the watcher's.
func setRetryJoin(t *testing.T, agent *consultest.TestAgent, target string) string {
	t.Helper()
	return writeFile(t, filepath.Join(agent.ConfigDir(), "30-join.hcl"), fmt.Sprintf("retry_join = [%q]\n", target))
}

func TestConfigDirIsTheWholeSetUp(t *testing.T) {
	t.Parallel()
	cfg := consultest.Config{ACL: true, HTTPS: true, GossipKey: consultest.NewGossipKey()}
	secrets := []string{cfg.GossipKey, consultest.RecoveryToken, consultest.ManagementToken}
	server, client := newServer(t, cfg), consultest.New(t, cfg)
	joinFile := setRetryJoin(t, client, server.Target())

	w := watch(t, "--config-dir", client.ConfigDir())
	w.waitJoinedTo(server, client)
	pages := w.get("/status", http.StatusOK) + w.get("/metrics", http.StatusOK)
	for _, secret := range secrets {
		if strings.Contains(pages, secret) {
			t.Errorf("a secret is served:\n%s", pages)
		}
	}
	w.terminate().WantCode(0).WantNoOutput(secrets...)

	agentFile := filepath.Join(client.ConfigDir(), "10-agent.json")
	explained := clitest.Run(t, "explain", "--config-dir", client.ConfigDir()).WantCode(0).WantNoOutput(secrets...)
	wantSource(t, explained, client.URL(), agentFile)
	wantSource(t, explained, client.TLS().CA, agentFile)
	wantSource(t, explained, client.TLS().ServerCert, agentFile)
	wantSource(t, explained, "token", agentFile)
	wantSource(t, explained, "gossip", "local.keyring")
	explained.WantOutput(joinFile)
	clitest.Run(t, "explain", "--json", "--verbose", "--config-dir", client.ConfigDir()).WantCode(0).WantNoOutput(secrets...)
}

func wantSource(t *testing.T, explained clitest.Result, setting, source string) {
	t.Helper()
	for line := range strings.Lines(explained.Stdout) {
		if strings.Contains(line, setting) && strings.Contains(line, source) {
			return
		}
	}
	t.Errorf("no line gives %s as the source of %s in %s", source, setting, explained)
}

func TestAgentIsVerifiedByNameWhereItsCertificateLacksTheAddress(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	uncovered, own := consultest.NewAddr(t).Addr(), consultest.NewAddr(t).Addr()
	agent := consultest.New(t, consultest.Config{IP: own, HTTPS: true, Extra: fmt.Sprintf(`addresses { https = "%s %s" }`, uncovered, own)})
	clitest.Run(t, "explain", "--config-dir", agent.ConfigDir(), "--allow-alone", agent.Target()).
		WantCode(0).WantOutput(uncovered.String(), consultest.TLSServerName)
}

func TestPrecedenceOfSettings(t *testing.T) {
	t.Parallel()
	server, dead := newServer(t, consultest.Config{}), consultest.NewAddr(t)
	config := tempFile(t, fmt.Sprintf("client_addr = %q\nports { http = %d }\nretry_join = [%q]", dead.Addr(), dead.Port(), dead))
	for source, command := range map[string]clitest.Command{
		"CONSUL_HTTP_ADDR":      {Env: []string{"CONSUL_HTTP_ADDR=" + server.URL()}},
		"CONSUL_JOIN_HTTP_ADDR": {Env: []string{"CONSUL_HTTP_ADDR=" + dead.String(), "CONSUL_JOIN_HTTP_ADDR=" + server.URL()}},
		"--http-addr":           {Env: []string{"CONSUL_JOIN_HTTP_ADDR=" + dead.String()}, Args: []string{"--http-addr", server.URL()}},
	} {
		command.Args = append([]string{"explain", "--config-file", config, server.Target()}, command.Args...)
		wantSource(t, command.Run(t).WantCode(0).WantNoOutput(dead.String()), server.HTTPAddr().String(), source)
	}
}

func TestWatchPicksUpChangedFiles(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, consultest.Config{}), newClient(t)
	joinFile := setRetryJoin(t, client, nowhere(t))
	w := watch(t, "--config-dir", client.ConfigDir())
	w.waitRounds(1)
	w.wantReady(false)

	// A broken edit is reported, and is no reason to exit.
	broken := writeFile(t, filepath.Join(client.ConfigDir(), "40-broken.hcl"), "\nencrypt = s3cr3t\n")
	waitText(t, w.log, broken+":2")
	w.waitRounds(1)
	must(t, os.Remove(broken))

	writeFile(t, joinFile, fmt.Sprintf("\ufeffRETRY_JOIN = \"%s, %s\"\r\n", nowhere(t), server.Target()))
	w.waitJoinedTo(server, client)
	w.terminate().WantCode(0).WantNoOutput("s3cr3t")
}

func TestBrokenConfigIsBadUsage(t *testing.T) {
	t.Parallel()
	file := tempFile(t, "\n\nencrypt = s3cr3t\n")
	for _, command := range []string{"check", "watch"} {
		clitest.Run(t, command, "--http-addr", nowhere(t), "--config-file", file, nowhere(t)).
			WantCode(64).WantOutput(file + ":3").WantNoOutput("s3cr3t")
	}
}

func TestNoTargetsMeansTheAgentsRetryJoin(t *testing.T) {
	t.Parallel()
	server := consultest.NewUnstarted(t, consultest.Config{BootstrapExpect: 1})
	client := consultest.New(t, consultest.Config{RetryJoin: []string{server.Target()}, Extra: `retry_interval = "1h"`})
	waitText(t, client.Log, "will retry")
	server.Start()
	got := clitest.Command{
		Args: []string{"ensure", "--json", "--http-addr", client.URL()},
		Env:  []string{"CONSUL_JOIN_TARGETS= "},
	}.Run(t).WantCode(0)
	if !got.Report().Changed {
		t.Errorf("nothing was joined: %s", got)
	}
	server.WaitStatus(client.Name(), consultest.Alive)
}

// offlineProvider fails for want of a file, before it could use the network.
func offlineProvider(t *testing.T) string {
	t.Helper()
	return "provider=k8s kubeconfig=" + filepath.Join(t.TempDir(), "absent") + " secret_token=s3cr3t"
}

func TestTheAgentsRetryJoinCannotBeUsed(t *testing.T) {
	t.Parallel()
	ran := filepath.Join(t.TempDir(), "ran")
	for name, tc := range map[string]struct {
		retryJoin []string
		want      string
	}{
		"it has none":    {nil, "retry_join"},
		"part is hidden": {[]string{offlineProvider(t)}, "can read the agent's files"},
		// The agent takes this for an unknown provider, so it sends no query for it.
		"it names a program": {[]string{"exec=touch " + ran + " provider=none"}, "exec="},
	} {
		t.Run(name, func(t *testing.T) {
			agent := consultest.New(t, consultest.Config{RetryJoin: tc.retryJoin})
			clitest.Command{Args: []string{"ensure", "--http-addr", agent.URL()}, Dir: t.TempDir()}.
				Run(t).WantCode(64).WantOutput(tc.want).WantNoOutput("s3cr3t")
		})
	}
	if _, err := os.Stat(ran); err == nil {
		t.Error("the agent's answer chose a program to run")
	}
}
