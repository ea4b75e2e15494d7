package serverrpc

import (
	"context"
	"strings"

	msgpackrpc "github.com/hashicorp/net-rpc-msgpackrpc/v2"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// KnowsToken asks whether a server has a token. An agent that passed on the
// same question would log an error for the answer no. Its errors are Ask's.
func KnowsToken(ctx context.Context, r Request, secret string) (known bool, err error) {
	conn, err := open(ctx, r)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	defer conn.endWith(ctx)()

	codec := newCodec(conn)
	args := struct {
		Datacenter, TokenID, TokenIDType string
		AllowStale                       bool
	}{r.Datacenter, secret, "secret", true}
	var reply struct{ Token *struct{ AccessorID string } }
	// The peer's bytes reach a decoder, so a panic there is its fault and no bug.
	if cluster.Catch(func() {
		err = msgpackrpc.CallWithCodec(codec, "ACL.TokenRead", args, &reply)
	}) != nil {
		return false, ErrNotRPC
	}
	words, declined := codec.declined(err)
	switch {
	case err == nil:
		return reply.Token != nil, nil
	case !declined:
		return false, conn.explain(ctx)
	case strings.Contains(words, "ACL not found"):
		return false, nil
	}
	return false, ErrDeclined // without its words, which could hold the token
}
