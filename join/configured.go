package join

import (
	"cmp"

	"github.com/consul-join/consul-join/join/internal/serverrpc"
)

// Configured holds settings from the agent's configuration files.
type Configured struct {
	LANPort, WANPort uint16
	DataDir          string
	Encrypt          string // a secret
	RPC              RPCSettings
}

// RPCSettings say how the agent secures its connections to the servers, so
// that they can be asked in the same way. The zero value asks in the clear.
type RPCSettings struct {
	CAFile, CAPath    string
	CertFile, KeyFile string

	VerifyOutgoing, VerifyServerHostname bool
	// Domain ends a server's name, server.DATACENTER.DOMAIN. Empty means "consul".
	Domain string
}

// request uses TLS where the agent would: it has a CA, and one side wants TLS.
func (s RPCSettings) request(query ServerQuery) serverrpc.Request {
	request := serverrpc.Request{Addr: query.Addr, Datacenter: query.Datacenter, WantIDs: query.WantIDs}
	if s.CAFile+s.CAPath == "" || !query.UseTLS && !s.VerifyOutgoing {
		return request
	}
	request.TLS = &serverrpc.TLS{CAFile: s.CAFile, CAPath: s.CAPath, CertFile: s.CertFile, KeyFile: s.KeyFile}
	if s.VerifyServerHostname {
		request.TLS.ServerName = "server." + query.Datacenter + "." + cmp.Or(s.Domain, "consul")
	}
	return request
}
