package incidents

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func joined(t *testing.T, server *agent, cfg config) *agent {
	t.Helper()
	cfg.DefaultGossip = true
	client := consultest.New(t, cfg)
	client.Join(server)
	return client
}

func TestRPCFailsInTLS(t *testing.T) {
	t.Parallel()
	ca, yesterday := consultest.NewCA(), time.Now().AddDate(0, 0, -1)
	good := config{CA: ca, DefaultGossip: true}

	t.Run("on this agent", func(t *testing.T) {
		t.Parallel()
		server := newServer(t, good)
		for name, c := range map[string]struct {
			cfg  config
			says string
		}{
			"another CA": {config{CA: consultest.NewCA()}, "unknown authority"},
			"a foreign certificate": {
				config{CA: ca, Cert: consultest.Cert{Issuer: consultest.NewCA()}}, "rejected this agent's certificate",
			},
			"an expired one": {config{CA: ca, Cert: consultest.Cert{NotAfter: yesterday}}, "expired"},
			"one for servers only": {config{CA: ca,
				Cert: consultest.Cert{Usage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}}, "lacks clientAuth"},
			"no TLS": {config{}, "demands TLS"},
		} {
			// It outlasts the subtest, since the others probe it.
			client := joined(t, server, c.cfg)
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				doctor(t, client).Finds(1, "error rpc_tls").Says(c.says, server.RPCAddr().String())
				// Without the files, the agent's own failure is the evidence.
				bareDoctor(t, client).Finds(1, "error rpc_tls")
			})
		}
	})
	for name, c := range map[string]struct {
		cfg  config
		says string
	}{
		"the server's has expired": {config{CA: ca, Cert: consultest.Cert{NotAfter: yesterday}}, "expired"},
		"the server's has the name": {config{CA: ca, Cert: consultest.Cert{Name: "server.dc9.consul"}},
			"server.dc9.consul"},
		"the server's is for clients": {config{CA: ca,
			Cert: consultest.Cert{Usage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}}, "serverAuth"},
		"the server has none": {config{}, "offers none"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.cfg.DefaultGossip = true
			doctor(t, joined(t, newServer(t, c.cfg), good)).Finds(1, "error rpc_tls").Says(c.says)
		})
	}
}

// cutSettings takes lines out of a stopped agent's main file.
func cutSettings(t *testing.T, a *agent, names string) {
	t.Helper()
	settings, err := os.ReadFile(filepath.Join(a.ConfigDir(), "10-agent.json"))
	must(t, err)
	text := regexp.MustCompile(`"(`+names+`)": .*`).ReplaceAllString(string(settings), "")
	writeFile(t, a.ConfigDir(), "10-agent.json", regexp.MustCompile(`,(\s*\})`).ReplaceAllString(text, "$1"))
}

func TestTheTLSSettingThatIsMissing(t *testing.T) {
	t.Parallel()
	cfg := config{CA: consultest.NewCA(), DefaultGossip: true}
	for missing, says := range map[string]string{
		"verify_outgoing|verify_server_hostname": "set verify_outgoing",
		"cert_file|key_file|verify_incoming":     "give it cert_file",
	} {
		t.Run(missing, func(t *testing.T) {
			if strings.HasPrefix(missing, "cert_file") {
				consultest.NeedVersion(t, 1, 8) // 1.7 crashes
			}
			// In a shared pool, doctor would find the other case's dead client.
			server, client := newServer(t, cfg), consultest.NewUnstarted(t, cfg)
			cutSettings(t, client, missing)
			client.Start()
			client.Join(server)
			client.WaitLogged("failed to sync remote state: error=\"rpc error")
			doctor(t, client).Finds(1, "error rpc_tls").Says(says)
			bareDoctor(t, client).Finds(1, "error rpc_tls").Says(says)
		})
	}
}

func TestAServerThatCannotCallThisOne(t *testing.T) {
	t.Parallel()
	cfg := config{CA: consultest.NewCA(), DefaultGossip: true}
	server := newServer(t, cfg)
	cfg.Server, cfg.Cert.Usage = true, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	other := joined(t, server, cfg)
	doctor(t, server).FailsWith("rpc_tls").Says(other.Name(), "can't call this server", "clientAuth")
}

func TestCertificatesThatEndSoon(t *testing.T) {
	t.Parallel()
	ca := consultest.NewCA()
	endingIn := func(days int) config {
		return config{CA: ca, DefaultGossip: true, Cert: consultest.Cert{NotAfter: time.Now().AddDate(0, 0, days)}}
	}
	const expiring = "warning certificate_expiring"
	server := newServer(t, endingIn(13))
	doctor(t, newClient(t, server, endingIn(15))).Finds(0, expiring).Says(server.Name(), "13 days")
	client := newClient(t, server, endingIn(3))
	doctor(t, client).Finds(0, expiring, expiring).Says(client.Name(), "3 days")
	doctor(t, server).Finds(0, expiring)
}

func TestACAThatEndsSoon(t *testing.T) {
	t.Parallel()
	server := newServer(t, config{CA: consultest.NewCAUntil(time.Now().AddDate(0, 0, 5))})
	server.WaitRegistered()
	for _, command := range []string{"doctor", "survey"} {
		run(t, command, "--config-dir", server.ConfigDir()).Finds(0, "warning certificate_expiring").Says("the CA", "5 days", "ca_file")
	}
}

func TestAnAPIThatWantsACertificate(t *testing.T) {
	t.Parallel()
	client := consultest.New(t, config{HTTPS: true})
	bareDoctor(t, client, "--ca-file", client.TLS().CA).Finds(77, "error tls_failed").Says("certificate")
}
