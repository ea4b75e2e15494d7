package consultest

import (
	"cmp"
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
	"sync"
	"time"
)

// TLSServerName is the name in an agent's certificate, beside its IP.
const TLSServerName = "agent.consul.test"

// TLSFiles are the paths of an agent's PEM files. ServerCert is the agent's own
// certificate, whatever its role; ClientCert is for a caller of its HTTPS API.
type TLSFiles struct {
	CA, ServerCert, ServerKey, ClientCert, ClientKey string
}

// TLS names the agent's certificates. They exist only with Config.CA, or with
// Config.HTTPS, which by itself gives the agent a CA of its own.
func (a *Agent) TLS() TLSFiles {
	path := func(name string) string { return filepath.Join(a.dir, name+".pem") }
	return TLSFiles{
		CA:         path("ca"),
		ServerCert: path("server"), ServerKey: path("server-key"),
		ClientCert: path("client"), ClientKey: path("client-key"),
	}
}

// CA is a certificate authority that agents can share.
type CA struct {
	root func() (*tls.Certificate, error)
}

// NewCA returns an authority that nothing trusts yet.
func NewCA() *CA { return NewCAUntil(time.Time{}) }

// NewCAUntil is NewCA for one whose own certificate ends then, and not in a month.
func NewCAUntil(end time.Time) *CA {
	return &CA{root: sync.OnceValues(func() (*tls.Certificate, error) {
		return issue(&x509.Certificate{
			Subject: pkix.Name{CommonName: "CA " + NewNodeID()}, NotAfter: end,
			IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
		}, nil)
	})}
}

// Cert says how an agent's certificate is wrong. The zero value is a good one.
type Cert struct {
	Issuer   *CA                // by default Config.CA, which the agent trusts either way
	Name     string             // by default server.DC.consul or client.DC.consul
	NotAfter time.Time          // by default a month from now
	Usage    []x509.ExtKeyUsage // by default any
}

// writeCertificates creates the TLSFiles, and returns a client's view of them.
func (a *Agent) writeCertificates() (*tls.Config, error) {
	files, ca := a.TLS(), cmp.Or(a.cfg.CA, NewCA())
	root, err := ca.root()
	if err != nil {
		return nil, err
	}
	if err := writePEM(files.CA, "CERTIFICATE", root.Leaf.Raw); err != nil {
		return nil, err
	}
	role := "client"
	if a.cfg.Server {
		role = "server"
	}
	name := cmp.Or(a.cfg.Cert.Name, role+"."+a.Datacenter()+".consul")
	// Through a mesh gateway, a server is called by its node name in front of that.
	if _, err := cmp.Or(a.cfg.Cert.Issuer, ca).write(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: a.cfg.Cert.NotAfter, ExtKeyUsage: a.cfg.Cert.Usage,
		DNSNames: []string{TLSServerName, name, "*." + name}, IPAddresses: []net.IP{a.cfg.IP.AsSlice()},
	}, files.ServerCert, files.ServerKey); err != nil {
		return nil, err
	}
	client, err := ca.write(&x509.Certificate{Subject: pkix.Name{CommonName: "client"}}, files.ClientCert, files.ClientKey)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(root.Leaf)
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{*client}, MinVersion: tls.VersionTLS12}, nil
}

// write issues a certificate, and stores it and its key.
func (ca *CA) write(template *x509.Certificate, certPath, keyPath string) (*tls.Certificate, error) {
	root, err := ca.root()
	if err != nil {
		return nil, err
	}
	cert, err := issue(template, root)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	if err != nil {
		return nil, err
	}
	if err := writePEM(keyPath, "PRIVATE KEY", key); err != nil {
		return nil, err
	}
	return cert, writePEM(certPath, "CERTIFICATE", cert.Leaf.Raw)
}

func writePEM(path, kind string, der []byte) error {
	return os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
}

// issue signs template with ca, or with its own new key when ca is nil.
func issue(template *x509.Certificate, ca *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().AddDate(-1, 0, 0)
	if template.NotAfter.IsZero() {
		template.NotAfter = time.Now().AddDate(0, 1, 0)
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
