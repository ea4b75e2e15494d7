package agent

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"path/filepath"
	"testing"
)

func TestTLSFiles(t *testing.T) {
	const old = `ca_file = "ca" cert_file = "cert" key_file = "key" `
	for text, want := range map[string]string{
		old:                                  "CAFile=ca",
		old + `verify_incoming_rpc = true`:   "CAFile=ca",
		old + `verify_incoming = true`:       "CAFile=ca CertFile=cert KeyFile=key",
		old + `verify_incoming_https = true`: "CAFile=ca CertFile=cert KeyFile=key",
		old + `verify_incoming = true verify_incoming_https = false`:                             "CAFile=ca CertFile=cert KeyFile=key",
		old + `tls { defaults { verify_incoming = true } https { verify_incoming = false } }`:    "CAFile=ca",
		old + `tls { defaults { ca_file = "new" } }`:                                             "CAFile=new",
		old + `tls { https { cert_file = "c2" key_file = "k2" verify_incoming = true } }`:        "CAFile=ca CertFile=c2 KeyFile=k2",
		`tls { internal_rpc { ca_file = "rpc" verify_incoming = true } grpc { ca_file = "g" } }`: "",
		`ca_path = "old" tls { https { ca_path = "new" } }`:                                      "CAPath=new",
	} {
		if got := describe(load(t, files{"a.hcl": text}.write(t)), false); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestRelativeFileIsFoundBesideTheConfig(t *testing.T) {
	dir := files{"a.hcl": `ca_file = "tls/ca.pem"`, "tls/ca.pem": ""}.write(t)
	if got, want := load(t, dir).API.CAFile, filepath.Join(dir, "tls", "ca.pem"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func certificateFor(t *testing.T, names ...string) string {
	t.Helper()
	var cert x509.Certificate
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			cert.IPAddresses = append(cert.IPAddresses, ip)
		} else {
			cert.DNSNames = append(cert.DNSNames, name)
		}
	}
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	der, err := x509.CreateCertificate(rand.Reader, &cert, &cert, public, private)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func TestTLSServerName(t *testing.T) {
	for name, tc := range map[string]struct{ cert, want string }{
		"the address is covered": {certificateFor(t, "client.dc1.consul", "127.0.0.2"), ""},
		"a name":                 {certificateFor(t, "client.dc1.consul", "localhost", "127.0.0.1"), "client.dc1.consul"},
		"a wildcard":             {certificateFor(t, "*.example.test"), "consul.example.test"},
		"another address":        {certificateFor(t, "192.0.2.7"), "192.0.2.7"},
		"no names":               {certificateFor(t), ""},
		"not readable":           {"", "configured.example.test"},
	} {
		dir := files{
			"a.hcl":    `client_addr = "127.0.0.2" ports { http = -1 https = 8501 } cert_file = "cert.pem" server_name = "configured.example.test"`,
			"cert.pem": tc.cert,
		}.write(t)
		if got := load(t, dir).API.ServerName; got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
