package join_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/report"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// joinerFromAPI has the agent as its only target, so that it succeeds once the agent has answered.
func joinerFromAPI(t *testing.T, config *api.Config, agent *consultest.TestAgent) *join.Joiner {
	t.Helper()
	client, err := join.NewClientFromAPI(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	targets, err := discover.Parse(agent.LANAddr().String())
	if err != nil {
		t.Fatal(err)
	}
	joiner, err := join.New(join.Config{Agent: client, Targets: targets, Policy: join.Policy{AllowAlone: true}})
	if err != nil {
		t.Fatal(err)
	}
	return joiner
}

// wantCheck wants the check to fail with a code, or to succeed if that is empty.
func wantCheck(t *testing.T, what string, joiner *join.Joiner, want report.Code) {
	t.Helper()
	result := joiner.Check(t.Context())
	if failed := result.Err() != nil; failed != (want != "") || failed && result.Reason != want {
		t.Errorf("%s: got %s (%s), want %q", what, result.Reason, result.Message, want)
	}
}

// usedByAPI gives a configuration as consul/api leaves it, once it has made a call with it.
func usedByAPI(t *testing.T, config *api.Config) *api.Config {
	t.Helper()
	client, err := api.NewClient(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(config.HttpClient.CloseIdleConnections)
	if _, err := client.Agent().Self(); err != nil {
		t.Fatal(err)
	}
	return config
}

func TestAnAPIConfigWithMutualTLS(t *testing.T) {
	agent := consultest.New(t, consultest.Config{HTTPS: true})
	files := agent.TLS()
	read := func(path string) []byte {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	inFiles := api.TLSConfig{CAFile: files.CA, CertFile: files.ClientCert, KeyFile: files.ClientKey}
	inMemory := api.TLSConfig{CAPem: read(files.CA), CertPEM: read(files.ClientCert), KeyPEM: read(files.ClientKey)}
	used := usedByAPI(t, &api.Config{Address: agent.URL(), TLSConfig: inFiles})
	t.Setenv("CONSUL_HTTP_ADDR", agent.HTTPAddr().String())
	t.Setenv("CONSUL_HTTP_SSL", "true")
	t.Setenv("CONSUL_CACERT", files.CA)
	t.Setenv("CONSUL_CLIENT_CERT", files.ClientCert)
	t.Setenv("CONSUL_CLIENT_KEY", files.ClientKey)

	for name, config := range map[string]*api.Config{
		"files":               {Address: agent.URL(), TLSConfig: inFiles},
		"PEM":                 {Address: agent.HTTPAddr().String(), Scheme: "https", TLSConfig: inMemory},
		"the variables":       api.DefaultConfig(),
		"after api.NewClient": used,
		"only an HTTP client": {Address: agent.URL(), HttpClient: used.HttpClient},
	} {
		wantCheck(t, name, joinerFromAPI(t, config, agent), "")
	}

	wrongName := inFiles
	wrongName.Address = "other.example.test"
	for name, config := range map[string]*api.Config{
		"variables that were not asked for": {Address: agent.URL()},
		"another server name":               {Address: agent.URL(), TLSConfig: wrongName},
	} {
		wantCheck(t, name, joinerFromAPI(t, config, agent), report.CodeTLSFailed)
	}
}

func TestAnAPIConfigWithAToken(t *testing.T) {
	agent := consultest.New(t, consultest.Config{ACL: true})
	file := filepath.Join(t.TempDir(), "token")
	store := func(token string) {
		if err := os.WriteFile(file, []byte(token+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	store("outdated")
	fromFile := joinerFromAPI(t, &api.Config{Address: agent.URL(), TokenFile: file}, agent)
	wantCheck(t, "an outdated file", fromFile, report.CodeAccessDenied)

	t.Setenv("CONSUL_HTTP_TOKEN_FILE", file)
	config := api.DefaultConfig()
	config.Address, config.Token = agent.URL(), consultest.RecoveryToken
	wantCheck(t, "a token, beside the variable's file", joinerFromAPI(t, config, agent), "")

	store(consultest.RecoveryToken)
	wantCheck(t, "a rotated file", fromFile, "")
	noToken := joinerFromAPI(t, &api.Config{Address: agent.URL()}, agent)
	wantCheck(t, "a variable that was not asked for", noToken, report.CodeAccessDenied)
}

func TestAnAPIConfigWithAUnixSocket(t *testing.T) {
	agent := consultest.New(t, consultest.Config{UnixSocket: true})
	config := &api.Config{Address: "unix://" + agent.SocketPath()}
	wantCheck(t, "new", joinerFromAPI(t, config, agent), "")
	wantCheck(t, "after api.NewClient", joinerFromAPI(t, usedByAPI(t, config), agent), "")
}

func TestAnAPIConfigThatCannotWork(t *testing.T) {
	t.Setenv("CONSUL_HTTP_SSL_VERIFY", "yes")
	for says, config := range map[string]*api.Config{
		"nil":                    nil,
		"CONSUL_HTTP_SSL_VERIFY": api.DefaultConfig(),
		"scheme":                 {Scheme: "ftp"},
		"/no/such/token":         {TokenFile: "/no/such/token"},
		"/no/such/ca":            {TLSConfig: api.TLSConfig{CAFile: "/no/such/ca"}},
		"PEM":                    {TLSConfig: api.TLSConfig{CertPEM: []byte("x")}},
	} {
		_, err := join.NewClientFromAPI(config)
		failure, _ := errors.AsType[*report.Error](err)
		if failure == nil || failure.Reason != report.CodeUsage || !strings.Contains(failure.Message, says) {
			t.Errorf("got %v, want a usage error that says %q", err, says)
		}
	}
}
