package consulapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/consul-join/consul-join/internal/pemfile"
	"github.com/consul-join/consul-join/join/report"
)

const handshakeLimit = 10 * time.Second

// dialer opens connections to the agent.
type dialer struct {
	address *url.URL
	tryIPv6 bool
	tls     *tls.Config
	guard   Guard // may be nil
	open    atomic.Int64
}

func newDialer(ctx context.Context, address *url.URL, config Config, baseTLS *tls.Config) (*dialer, error) {
	// Whatever the scheme, so that a bad file never goes unnoticed.
	tlsConfig, err := loadTLS(ctx, config, baseTLS, address.Hostname())
	if err != nil {
		return nil, report.Fail(report.CodeUsage, "the TLS files can't be used: %v", err).
			WithHint("check the CAFile option or the CAPath option, and give the CertFile option and the KeyFile option " +
				"together, as PEM files")
	}
	return &dialer{address: address, tryIPv6: config.TryIPv6Loopback || config.Address == "", tls: tlsConfig}, nil
}

func (d *dialer) transport() *http.Transport {
	return &http.Transport{
		DialContext: d.dial, DialTLSContext: d.dial, MaxIdleConnsPerHost: 3, IdleConnTimeout: time.Minute,
		DisableCompression: true, // it would only cost time, on a connection within one host
	}
}

// Guard is asked about each new connection, before anything is sent on it.
type Guard = func(ctx context.Context, peer net.Addr) error

// SetGuard must come before the first request.
func (c *Client) SetGuard(guard Guard) { c.dialer.guard = guard }

// loadTLS gives a copy of base, with the settings and the files of config on top.
func loadTLS(ctx context.Context, config Config, base *tls.Config, host string) (*tls.Config, error) {
	loaded := base.Clone()
	loaded.NextProtos = nil // a caller's transport may offer HTTP/2, which ours does not speak
	loaded.InsecureSkipVerify = base.InsecureSkipVerify || config.InsecureSkipVerify
	loaded.ServerName = cmp.Or(config.ServerName, base.ServerName, host)
	if name, _, err := net.SplitHostPort(config.ServerName); err == nil {
		loaded.ServerName = name
	}
	roots := x509.NewCertPool()
	if config.SystemRootsToo {
		system, _ := x509.SystemCertPool() // a host that has none is left with the CA
		roots = cmp.Or(system, roots)
	}
	roots, err := pemfile.AddRoots(ctx, roots,
		pemfile.File{Setting: "the CA file", Path: config.CAFile}, pemfile.File{Setting: "the CA path", Path: config.CAPath})
	if err != nil {
		return nil, err
	}
	loaded.RootCAs = cmp.Or(roots, base.RootCAs)
	if config.CertFile == "" && config.KeyFile == "" {
		return loaded, nil
	}
	pair, err := pemfile.KeyPair(ctx, pemfile.File{Setting: "the client certificate", Path: config.CertFile},
		pemfile.File{Setting: "the client key", Path: config.KeyFile})
	loaded.Certificates = []tls.Certificate{pair}
	return loaded, err
}

func (d *dialer) dial(ctx context.Context, _, hostPort string) (net.Conn, error) {
	conn, err := d.connect(ctx, hostPort)
	if err != nil {
		return nil, err
	}
	if d.guard != nil {
		if err := d.guard(ctx, conn.RemoteAddr()); err != nil {
			_ = conn.Close()
			return nil, &net.OpError{Op: "dial", Net: conn.RemoteAddr().Network(), Addr: conn.RemoteAddr(), Err: err}
		}
	}
	if raw, is := conn.(socket); is {
		conn = linger(raw, &d.open)
	}
	if d.address.Scheme == "https" {
		ctx, cancel := context.WithTimeout(ctx, handshakeLimit)
		defer cancel()
		secure := tls.Client(conn, d.tls)
		if err := secure.HandshakeContext(ctx); err != nil {
			_ = conn.Close()
			return nil, err
		}
		conn = secure
	}
	asked := make(chan struct{})
	return &politeConn{Conn: conn, asked: asked, release: sync.OnceFunc(func() { close(asked) })}, nil
}

func (d *dialer) connect(ctx context.Context, hostPort string) (net.Conn, error) {
	var plain net.Dialer
	if d.address.Scheme == "unix" {
		return plain.DialContext(ctx, "unix", d.address.Path)
	}
	conn, err := plain.DialContext(ctx, "tcp", hostPort)
	if host, port, _ := net.SplitHostPort(hostPort); err != nil && d.tryIPv6 && host == defaultHost {
		if conn, err := plain.DialContext(ctx, "tcp", net.JoinHostPort("::1", port)); err == nil {
			return conn, nil
		}
	}
	return conn, err
}

// politeConn holds back an answer until there is a request. An agent at its
// limit of connections says 429 unasked, which net/http would log and drop.
type politeConn struct {
	net.Conn
	asked   <-chan struct{}
	release func()
}

func (c *politeConn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	if n > 0 {
		<-c.asked
	}
	return n, err
}

func (c *politeConn) Write(request []byte) (int, error) {
	c.release()
	return c.Conn.Write(request)
}

func (c *politeConn) Close() error {
	c.release()
	return c.Conn.Close()
}
