package serverrpc

import (
	"crypto/tls"
	"net"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestTheCertificateGoesOnlyToAServerThatTheCASigned(t *testing.T) {
	ca := consultest.NewCA()
	own := consultest.NewUnstarted(t, consultest.Config{CA: ca}).TLS()
	config, err := (&TLS{CAFile: own.CA, CertFile: own.ServerCert, KeyFile: own.ServerKey}).config(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, signer := range []*consultest.CA{ca, consultest.NewCA()} {
		theirs := consultest.NewUnstarted(t, consultest.Config{CA: signer, Server: true}).TLS()
		pair, err := tls.LoadX509KeyPair(theirs.ServerCert, theirs.ServerKey)
		if err != nil {
			t.Fatal(err)
		}
		listener, err := tls.Listen("tcp", "127.0.0.1:0",
			&tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequestClientCert})
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		go func() { _ = tls.Client(conn, config).Handshake() }()
		accepted, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		defer accepted.Close()
		server := accepted.(*tls.Conn)
		_ = server.Handshake()
		if got := len(server.ConnectionState().PeerCertificates) > 0; got != (signer == ca) {
			t.Errorf("signed by the agent's CA: %t; got the certificate: %t", signer == ca, got)
		}
	}
}
