package consultest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"
)

// TLSServerName is the name in an agent's certificate, beside its IP.
const TLSServerName = "agent.consul.test"

// TLSFiles are the paths of an HTTPS agent's PEM files. Each agent has its own CA.
type TLSFiles struct {
	CA, ServerCert, ServerKey, ClientCert, ClientKey string
}

// TLS names the agent's certificates. They exist only with Config.HTTPS.
func (a *Agent) TLS() TLSFiles {
	path := func(name string) string { return filepath.Join(a.dir, name+".pem") }
	return TLSFiles{
		CA:         path("ca"),
		ServerCert: path("server"), ServerKey: path("server-key"),
		ClientCert: path("client"), ClientKey: path("client-key"),
	}
}

// writeCertificates creates the TLSFiles, and returns a client's view of them.
func (a *Agent) writeCertificates() (*tls.Config, error) {
	files := a.TLS()
	ca, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "CA of " + a.Name()},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil, files.CA, filepath.Join(a.dir, "ca-key.pem"))
	if err != nil {
		return nil, err
	}
	if _, err := issue(&x509.Certificate{
		Subject:  pkix.Name{CommonName: TLSServerName},
		DNSNames: []string{TLSServerName}, IPAddresses: []net.IP{a.cfg.IP.AsSlice()},
	}, ca, files.ServerCert, files.ServerKey); err != nil {
		return nil, err
	}
	client, err := issue(&x509.Certificate{Subject: pkix.Name{CommonName: "client"}}, ca, files.ClientCert, files.ClientKey)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(ca.Leaf)
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{*client}, MinVersion: tls.VersionTLS12}, nil
}

// issue signs template with ca, or with its own new key when ca is nil.
func issue(template *x509.Certificate, ca *tls.Certificate, certPath, keyPath string) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 1, 0)
	certDER, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, err
	}
	for path, content := range map[string]*pem.Block{
		certPath: {Type: "CERTIFICATE", Bytes: certDER},
		keyPath:  {Type: "EC PRIVATE KEY", Bytes: keyDER},
	} {
		if err := os.WriteFile(path, pem.EncodeToMemory(content), 0o600); err != nil {
			return nil, err
		}
	}
	pair, err := tls.LoadX509KeyPair(certPath, keyPath)
	return &pair, err
}
