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
			options := x509.VerifyOptions{Roots: roots, DNSName: t.ServerName, Intermediates: x509.NewCertPool()}
			for _, cert := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(cert)
			}
			_, err := state.PeerCertificates[0].Verify(options)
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

func (t *TLS) certFile() pemfile.File { return pemfile.File{Setting: "cert_file", Path: t.CertFile} }

func (t *TLS) roots(ctx context.Context) (*x509.CertPool, error) {
	return pemfile.Roots(ctx, pemfile.File{Setting: "ca_file", Path: t.CAFile}, pemfile.File{Setting: "ca_path", Path: t.CAPath})
}
