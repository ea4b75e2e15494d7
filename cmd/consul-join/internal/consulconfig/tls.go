package consulconfig

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// inForce picks a protocol's own key if the files have it, and else the default for all protocols.
func (s settings) inForce(own, defaults key) key {
	if _, set := s.scalars[own]; set {
		return own
	}
	return defaults
}

func (s settings) rpc() RPC {
	verifyHostname := s.scalars[s.inForce(keyRPCVerifyHostname, keyVerifyHostname)].on
	return RPC{
		CAFile:               s.tlsFile(keyRPCCAFile, keyCAFile),
		CAPath:               s.tlsFile(keyRPCCAPath, keyCAPath),
		CertFile:             s.tlsFile(keyRPCCertFile, keyCertFile),
		KeyFile:              s.tlsFile(keyRPCKeyFile, keyKeyFile),
		VerifyOutgoing:       verifyHostname || s.scalars[s.inForce(keyRPCVerifyOutgoing, keyVerifyOutgoing)].on,
		VerifyIncoming:       s.verifiesClients(keyRPCVerify, keyOldRPCVerify),
		VerifyServerHostname: verifyHostname,
		Domain:               strings.TrimSuffix(cmp.Or(s.text(keyDomain).Value, "consul"), "."),
	}
}

func (s settings) tlsFile(own, defaults key) Value[string] {
	v := s.text(s.inForce(own, defaults))
	// Consul starts a relative path at its own working directory, which is not always known.
	v.Value = within(s.workDir, v.Value)
	if v.File != "" && !filepath.IsAbs(v.Value) && !exists(v.Value) {
		if beside := filepath.Join(filepath.Dir(v.File), v.Value); exists(beside) {
			v.Value = beside
		}
	}
	return v
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

func (s settings) verifiesClients(own, oldName key) bool {
	// Before Consul 1.12, the old name could turn verification on but not off.
	// A certificate that is not asked for does no harm.
	if v, set := s.scalars[own]; set && (v.on || v.key != oldName) {
		return v.on
	}
	return s.scalars[keyVerify].on
}

// serverName picks a name to verify the agent by. isAddress is set where that is its own address.
func (s settings) serverName(ctx context.Context, listeners []listener) (_ Value[string], isAddress bool) {
	certFile := s.tlsFile(keyHTTPSCertFile, keyCertFile)
	cert := readCertificate(ctx, certFile.Value)
	if cert == nil {
		return s.text(keyServerName), false
	}
	host := "127.0.0.1"
	if i := slices.IndexFunc(listeners, func(l listener) bool { return l.tls }); i >= 0 {
		host = listeners[i].addr.Addr().WithZone("").String()
	}
	if cert.VerifyHostname(host) == nil {
		return Value[string]{host, certFile.File}, true
	}
	var names []string
	for _, name := range cert.DNSNames {
		names = append(names, strings.Replace(name, "*", "consul", 1))
	}
	for _, ip := range cert.IPAddresses {
		names = append(names, ip.String())
	}
	for _, name := range names {
		if cert.VerifyHostname(name) == nil {
			return Value[string]{name, certFile.File}, false
		}
	}
	return Value[string]{}, false
}

// readCertificate returns nil on any failure: the certificate may be closed to
// this user, and may never be needed.
func readCertificate(ctx context.Context, name string) *x509.Certificate {
	if name == "" {
		return nil
	}
	rest, err := file{name: name}.read(ctx)
	if err != nil {
		return nil
	}
	for {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			return nil
		}
		if block.Type == "CERTIFICATE" {
			cert, _ := x509.ParseCertificate(block.Bytes)
			return cert
		}
	}
}
