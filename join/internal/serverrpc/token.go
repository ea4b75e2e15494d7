package serverrpc

import (
	"context"
	"errors"
	"net/rpc"
	"strings"

	"github.com/hashicorp/go-msgpack/v2/codec"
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

	handle := &codec.MsgpackHandle{}
	handle.MaxInitLen, handle.MaxDepth = 256, 16
	args := struct {
		Datacenter, TokenID, TokenIDType string
		AllowStale                       bool
	}{r.Datacenter, secret, "secret", true}
	var reply struct{ Token *struct{ AccessorID string } }
	// The peer's bytes reach a decoder, so a panic there is its fault and no bug.
	if cluster.Catch(func() {
		err = msgpackrpc.CallWithCodec(msgpackrpc.NewCodecFromHandle(true, true, conn, handle), "ACL.TokenRead", args, &reply)
	}) != nil {
		return false, ErrNotRPC
	}
	declined, is := errors.AsType[rpc.ServerError](err)
	switch {
	case err == nil:
		return reply.Token != nil, nil
	case !is || conn.err != nil:
		return false, conn.explain(ctx)
	case strings.Contains(string(declined), "ACL not found"):
		return false, nil
	}
	return false, ErrDeclined // without its words, which could hold the token
}
