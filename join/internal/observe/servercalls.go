package observe

import (
	"context"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/wire/serverrpc"
)

// MayCall gives the query for a server, and whether it is sure to take a call without an error in its log.
func (p *Prober) MayCall(server cluster.Member) (query cluster.ServerQuery, may bool) {
	_, whyNotAsk := p.Request(&server)
	return p.query(server), whyNotAsk == ""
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
