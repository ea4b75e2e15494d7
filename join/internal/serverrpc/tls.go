package serverrpc

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/consul-join/consul-join/internal/textfile"
	"github.com/consul-join/consul-join/internal/uninterruptible"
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

const maxPEMBytes = 4 << 20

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
	pair, err := t.keyPair(ctx)
	// Sent even if the server names other authorities, so that it says what is wrong.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	return config, err
}

func (t *TLS) keyPair(ctx context.Context) (tls.Certificate, error) {
	cert, err := readPEM(ctx, "cert_file", t.CertFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readPEM(ctx, "key_file", t.KeyFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}

func (t *TLS) roots(ctx context.Context) (*x509.CertPool, error) {
	setting, names := "ca_file", []string{t.CAFile}
	if t.CAFile == "" {
		if t.CAPath == "" {
			return nil, nil
		}
		var err error
		setting = "ca_path"
		if names, err = filesUnder(ctx, t.CAPath); err != nil {
			return nil, fmt.Errorf("%s: %w", setting, err)
		}
	}
	roots, found := x509.NewCertPool(), false
	for _, name := range names {
		text, err := readPEM(ctx, setting, name)
		if errors.Is(err, textfile.ErrDirectory) && t.CAFile == "" {
			continue // a link to one, as in a Kubernetes volume
		}
		if err != nil {
			return nil, err
		}
		found = roots.AppendCertsFromPEM(text) || found
	}
	if !found {
		return nil, fmt.Errorf("%s holds no certificate", setting)
	}
	return roots, nil
}

func filesUnder(ctx context.Context, dir string) ([]string, error) {
	return uninterruptible.Do(ctx, "files under "+dir, func() (names []string, err error) {
		err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				names = append(names, filepath.Join(dir, name))
			}
			return err
		})
		return names, err
	})
}

func readPEM(ctx context.Context, setting, name string) ([]byte, error) {
	file, err := textfile.Read(ctx, name, maxPEMBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	return []byte(file.Text), nil
}
