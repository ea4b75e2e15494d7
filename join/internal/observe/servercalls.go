package observe

import (
	"context"
	"errors"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/wire/serverrpc"
)

// ServerConn is an open connection to a server's RPC port. It takes one call at a time.
type ServerConn interface {
	// Progress says how far the server has come with its Raft log.
	Progress(ctx context.Context) (cluster.Progress, error)
	// ReadConsistently makes a read that the leader answers only once a quorum has confirmed that it leads.
	ReadConsistently(ctx context.Context, datacenter string) error
	Close()
}

// ErrNeedsTLS is the answer of a server that demands TLS, to a caller that does not have the agent's files.
var ErrNeedsTLS = errors.New("it demands TLS, and consul-join can't read the agent's certificate")

// Progress asks a server how far it has come, on a connection of its own.
func (p *Prober) Progress(ctx context.Context, server cluster.Member) (cluster.Progress, error) {
	conn, err := p.Network.DialServer(ctx, p.Query(server))
	if err != nil {
		return cluster.Progress{}, err
	}
	defer conn.Close()
	return conn.Progress(ctx)
}

// DialServer connects to a server as the agent would, even if the server may turn the call down and log that.
func (Host) DialServer(ctx context.Context, query cluster.ServerQuery) (ServerConn, error) {
	request, _ := requestFor(query)
	line, err := serverrpc.Dial(ctx, request)
	if err != nil {
		return nil, err
	}
	return serverConn{Line: line, mayNeedTLS: request.TLS == nil && query.Server.UseTLS}, nil
}

type serverConn struct {
	*serverrpc.Line
	mayNeedTLS bool // the connection is plain, and the server has a CA
}

func (c serverConn) Progress(ctx context.Context) (cluster.Progress, error) {
	progress, err := c.Line.Progress(ctx)
	if c.mayNeedTLS && errors.Is(err, serverrpc.ErrClosed) {
		return progress, ErrNeedsTLS
	}
	return progress, err
}

// ReachServer reports whether a server's RPC port is open. It makes no call, so it needs no certificate.
func (Host) ReachServer(ctx context.Context, server cluster.Member) error {
	_, err := serverrpc.Greet(ctx, serverrpc.Request{Addr: cluster.RPCAddr(&server)})
	return err
}

// KnowsToken implements [Network].
func (Host) KnowsToken(ctx context.Context, query cluster.ServerQuery, secret string) (bool, error) {
	request, _ := requestFor(query)
	return serverrpc.KnowsToken(ctx, request, secret)
}

// Forward implements [Network].
func (Host) Forward(ctx context.Context, query cluster.ServerQuery, datacenter string) (failure string, err error) {
	request, _ := requestFor(query)
	return serverrpc.Forward(ctx, request, datacenter)
}
