package serverrpc

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"github.com/consul-join/consul-join/internal/pemfile"
	"github.com/consul-join/consul-join/join/internal/cluster"
)

// carriesOpenTLS is the way in for agents that have no certificate yet. It serves no status.
const carriesOpenTLS = 7

// Greet connects to a server, and asks nothing. With r.TLS it also verifies the
// server's certificate without showing one, and gives its chain. Neither leaves
// anything in the log of a server that has a certificate. Its errors are Ask's.
func Greet(ctx context.Context, r Request) ([]cluster.Certificate, error) {
	var roots *x509.CertPool
	if r.TLS != nil {
		var err error
		roots, err = r.TLS.roots(ctx)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrTLSFiles, err)
		}
	}
	w, err := connect(ctx, r)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	if r.TLS == nil {
		return nil, nil
	}

	_, _ = w.Write([]byte{carriesOpenTLS})
	// Verified after the handshake, so that the server has no alert to log.
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: r.TLS.ServerName, InsecureSkipVerify: true}
	secured := tls.Client(w.Conn, config)
	w.err = secured.HandshakeContext(ctx)
	if w.err != nil {
		return nil, w.explain(ctx)
	}
	hangUp(ctx, secured)
	return verify(secured.ConnectionState().PeerCertificates, roots, r.TLS.ServerName)
}

// hangUp waits for the server to close too. With its session ticket unread, a
// close would reach it as a reset, which it logs.
func hangUp(ctx context.Context, conn *tls.Conn) {
	w := &wire{Conn: conn}
	defer w.endWith(ctx)()
	_ = conn.CloseWrite()
	_, _ = w.Read(make([]byte, 1))
}

// verify gives the chain that lasts longest, since a CA file holds the old
// authority beside the new one while they are rotated.
func verify(shown []*x509.Certificate, roots *x509.CertPool, name string) ([]cluster.Certificate, error) {
	chains, err := chainsOf(shown, roots, name)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrTLS, err)
	}
	best := slices.MaxFunc(chains, func(a, b []*x509.Certificate) int { return a[len(a)-1].NotAfter.Compare(b[len(b)-1].NotAfter) })
	chain := make([]cluster.Certificate, len(best))
	for i, cert := range best {
		chain[i] = digest(cert)
		chain[i].Authority = i > 0
	}
	return chain, nil
}

// OwnCertificate reads the certificate in CertFile, and needs no key.
func (t *TLS) OwnCertificate(ctx context.Context) (cluster.Certificate, error) {
	text, err := t.certFile().Read(ctx)
	if err != nil {
		return cluster.Certificate{}, err
	}
	der, found := pemfile.FirstCertificate(text)
	if !found {
		return cluster.Certificate{}, errors.New("cert_file holds no certificate")
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return cluster.Certificate{}, fmt.Errorf("cert_file: %w", err)
	}
	return digest(cert), nil
}

func digest(cert *x509.Certificate) cluster.Certificate {
	usages := cert.ExtKeyUsage
	return cluster.Certificate{
		Name: cert.Subject.CommonName, NotAfter: cert.NotAfter,
		NoClientAuth: len(usages)+len(cert.UnknownExtKeyUsage) > 0 &&
			!slices.Contains(usages, x509.ExtKeyUsageClientAuth) && !slices.Contains(usages, x509.ExtKeyUsageAny),
	}
}
