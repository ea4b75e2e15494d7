package agent

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/internal/pemfile"
	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
)

// TLSFiles are the paths of a CA and a key pair.
type TLSFiles struct{ CAFile, CAPath, CertFile, KeyFile string }

// RPC is how the agent secures its connections to the servers' RPC port. The zero value dials in the clear.
type RPC struct {
	// These are set whatever the switches say, since a server may ask for a certificate.
	TLSFiles
	// As in Consul, VerifyServerHostname turns VerifyOutgoing on.
	VerifyOutgoing, VerifyIncoming, VerifyServerHostname bool
	// Domain ends a server's name, server.DATACENTER.DOMAIN. It has no final dot. Empty means "consul".
	Domain string
	// AutoTLS is set for a client that gets its certificate from the servers, by auto_encrypt or auto_config.
	// That is in no file, and the agent opens its API only once it has it.
	AutoTLS bool
	// Known is set where these are all of the agent's TLS settings, so that what is missing is not in use.
	Known bool
}

// protocol has the keys that override tls.defaults for one of the agent's ports.
type protocol struct{ caFile, caPath, certFile, keyFile, verifyIncoming consulconfig.Key }

var (
	httpsKeys = protocol{
		consulconfig.HTTPSCAFile, consulconfig.HTTPSCAPath, consulconfig.HTTPSCertFile, consulconfig.HTTPSKeyFile,
		consulconfig.HTTPSVerifyIncoming,
	}
	rpcKeys = protocol{
		consulconfig.RPCCAFile, consulconfig.RPCCAPath, consulconfig.RPCCertFile, consulconfig.RPCKeyFile,
		consulconfig.RPCVerifyIncoming,
	}
)

func (p *Profile) interpretTLS() {
	c, rpc := p.config, &p.RPC
	rpc.TLSFiles, p.Origins.RPC = p.tlsFiles(rpcKeys)
	rpc.AutoTLS = (p.AutoEncrypt || p.AutoConfig) && !p.Server
	rpc.VerifyIncoming = p.verifiesClients(rpcKeys)
	rpc.VerifyServerHostname = c.Get(p.inForce(consulconfig.RPCVerifyHostname, consulconfig.VerifyHostname)).On()
	rpc.VerifyOutgoing = rpc.VerifyServerHostname ||
		c.Get(p.inForce(consulconfig.RPCVerifyOutgoing, consulconfig.VerifyOutgoing)).On()
	rpc.Domain = strings.TrimSuffix(cmp.Or(c.Get(consulconfig.Domain).Value, "consul"), ".")

	p.API.TLSFiles, p.Origins.API = p.tlsFiles(httpsKeys)
	if !p.verifiesClients(httpsKeys) {
		p.API.CertFile, p.API.KeyFile, p.Origins.API.CertFile, p.Origins.API.KeyFile = "", "", "", ""
	}
}

// inForce picks a protocol's own key if the files have it, and else the default for all protocols.
func (p *Profile) inForce(own, defaults consulconfig.Key) consulconfig.Key {
	if _, isSet := p.config.Lookup(own); isSet {
		return own
	}
	return defaults
}

func (p *Profile) tlsFiles(keys protocol) (files, origins TLSFiles) {
	files.CAFile, origins.CAFile = p.tlsFile(keys.caFile, consulconfig.CAFile)
	files.CAPath, origins.CAPath = p.tlsFile(keys.caPath, consulconfig.CAPath)
	files.CertFile, origins.CertFile = p.tlsFile(keys.certFile, consulconfig.CertFile)
	files.KeyFile, origins.KeyFile = p.tlsFile(keys.keyFile, consulconfig.KeyFile)
	return files, origins
}

func (p *Profile) tlsFile(own, defaults consulconfig.Key) (path, origin string) {
	path, origin = valueAndFile(p.config.Path(p.inForce(own, defaults)))
	// Consul starts a relative path at its own working directory, which is not always known.
	if origin != "" && !filepath.IsAbs(path) && !exists(path) {
		if beside := filepath.Join(filepath.Dir(origin), path); exists(beside) {
			return beside, origin
		}
	}
	return path, origin
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

func (p *Profile) verifiesClients(keys protocol) bool {
	// Before Consul 1.12, the old name could turn verification on but not off.
	// A certificate that is not asked for does no harm.
	own, isSet := p.config.Lookup(keys.verifyIncoming)
	if isSet && (own.On() || own.Key == keys.verifyIncoming) {
		return own.On()
	}
	return p.config.Get(consulconfig.VerifyIncoming).On()
}

// serverName picks a name to verify the agent by. isAddress is set where that is the address of its HTTPS listener.
func (p *Profile) serverName(ctx context.Context) (name, origin string, isAddress bool) {
	certFile, origin := p.tlsFile(consulconfig.HTTPSCertFile, consulconfig.CertFile)
	cert := readCertificate(ctx, certFile)
	if cert == nil {
		name, origin = valueAndFile(p.config.Get(consulconfig.ServerName))
		return name, origin, false
	}
	host := "127.0.0.1"
	if i := slices.IndexFunc(p.listeners, func(l listener) bool { return l.tls }); i >= 0 {
		host = p.listeners[i].addr.Addr().WithZone("").String()
	}
	if cert.VerifyHostname(host) == nil {
		return host, origin, true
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
			return name, origin, false
		}
	}
	return "", "", false
}

// readCertificate returns nil on any failure: the certificate may be closed to
// this user, and may never be needed.
func readCertificate(ctx context.Context, name string) *x509.Certificate {
	if name == "" {
		return nil
	}
	text, err := consulconfig.ReadFile(ctx, name)
	if err != nil {
		return nil
	}
	der, _ := pemfile.FirstCertificate(text)
	cert, _ := x509.ParseCertificate(der)
	return cert
}
