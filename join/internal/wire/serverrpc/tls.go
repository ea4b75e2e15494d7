package serverrpc

import (
	"context"
	"crypto/tls"
	"crypto/x509"

	"github.com/consul-join/consul-join/internal/pemfile"
)

// TLS names an agent's PEM files. They are read at each Ask, so a renewed
// certificate is used at once.
type TLS struct {
	// CAFile comes before CAPath, as in Consul. With neither, the system's
	// authorities are trusted.
	CAFile, CAPath    string
	CertFile, KeyFile string
	// ServerName must be in the server's certificate, as under
	// verify_server_hostname. Without it only the chain is verified.
	ServerName string
}

func (t *TLS) config(ctx context.Context) (*tls.Config, error) {
	roots, err := t.roots(ctx)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{
		MinVersion: tls.VersionTLS12,
		ServerName: t.ServerName,
		// Go's own verification can't do without a name.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			_, err := chainsOf(state.PeerCertificates, roots, t.ServerName)
			return err
		},
	}
	if t.CertFile == "" && t.KeyFile == "" {
		return config, nil
	}
	pair, err := pemfile.KeyPair(ctx, t.certFile(), pemfile.File{Setting: "key_file", Path: t.KeyFile})
	// Sent even if the server names other authorities, so that it says what is wrong.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	return config, err
}

// chainsOf verifies what a server has shown. An empty name is not checked.
func chainsOf(shown []*x509.Certificate, roots *x509.CertPool, name string) ([][]*x509.Certificate, error) {
	options := x509.VerifyOptions{Roots: roots, DNSName: name, Intermediates: x509.NewCertPool()}
	for _, cert := range shown[1:] {
		options.Intermediates.AddCert(cert)
	}
	return shown[0].Verify(options)
}

func (t *TLS) certFile() pemfile.File { return pemfile.File{Setting: "cert_file", Path: t.CertFile} }

func (t *TLS) roots(ctx context.Context) (*x509.CertPool, error) {
	return pemfile.Roots(ctx, pemfile.File{Setting: "ca_file", Path: t.CAFile}, pemfile.File{Setting: "ca_path", Path: t.CAPath})
}
