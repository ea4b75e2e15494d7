package serverrpc

import (
	"context"
	"errors"
	"strings"
)

// KnowsToken asks whether a server has a token. An agent that passed on the
// same question would log an error for the answer no. Its errors are Ask's.
func KnowsToken(ctx context.Context, r Request, secret string) (known bool, err error) {
	line, err := Dial(ctx, r)
	if err != nil {
		return false, err
	}
	defer line.Close()

	args := struct {
		Datacenter, TokenID, TokenIDType string
		AllowStale                       bool
	}{r.Datacenter, secret, "secret", true}
	type tokenReply struct{ Token *struct{ AccessorID string } }
	reply, err := call[tokenReply](ctx, line, "ACL.TokenRead", args)
	words, declined := errors.AsType[declinedError](err)
	switch {
	case err == nil:
		return reply.Token != nil, nil
	case !declined:
		return false, err
	case strings.Contains(string(words), "ACL not found"):
		return false, nil
	}
	return false, ErrDeclined // without its words, which could hold the token
}
