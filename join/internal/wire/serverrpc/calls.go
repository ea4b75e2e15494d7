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

// Forward has a server pass a call on to another datacenter, and says why no
// answer came from there. An error is Ask's, and about the server itself.
func Forward(ctx context.Context, r Request, datacenter string) (failure string, err error) {
	line, err := Dial(ctx, r)
	if err != nil {
		return "", err
	}
	defer line.Close()
	_, err = call[string](ctx, line, "Status.Leader", query{Datacenter: datacenter})
	switch {
	case errors.Is(err, ErrTimeout):
		return "the call gets no answer in time", nil
	case errors.Is(err, ErrDeclined):
		return err.Error(), nil
	}
	return "", err
}

// ReadConsistently makes a read that the leader answers only once its Raft has had a quorum confirm that
// it leads. A leader that is stuck in a write to its disk does not answer. It needs no token.
func (l *Line) ReadConsistently(ctx context.Context, datacenter string) error {
	args := struct {
		Datacenter, Node  string
		RequireConsistent bool
	}{Datacenter: datacenter, Node: "consul-join", RequireConsistent: true}
	_, err := call[struct{ Index uint64 }](ctx, l, "Catalog.NodeServices", args)
	return err
}
