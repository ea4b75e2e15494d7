package consulapi

import (
	"context"
	"slices"
)

// Tokens are those that a client has. Each may be empty.
type Tokens struct {
	Given           string // by the caller, unless that is the recovery token
	Recovery, Agent string
}

// Tokens gives the client's tokens as they are now.
func (c *Client) Tokens(ctx context.Context) Tokens {
	tokens := Tokens{Given: c.tokens.tokenWithin(ctx), Recovery: c.readers.recovery, Agent: c.readers.agent}
	if tokens.Given == tokens.Recovery {
		tokens.Given = ""
	}
	return tokens
}

// WithToken gives a client that shares c's connections, and sends another token.
func (c *Client) WithToken(token string) *Client {
	other := *c
	other.tokens = &tokenSource{fallback: token}
	return &other
}

// TryTokens calls attempt with each token in turn, and at last with none, which gives the agent's
// default token. It stops at the first that is not denied. If all are, the error is the first's.
func (c *Client) TryTokens(tokens []string, attempt func(*Client) error) (*Client, error) {
	tokens = slices.DeleteFunc(slices.Clone(tokens), func(token string) bool { return token == "" })
	var firstDenial error
	for _, token := range append(slices.Compact(tokens), "") {
		other := c.WithToken(token)
		err := attempt(other)
		if !IsDenial(err) {
			return other, err
		}
		if firstDenial == nil {
			firstDenial = err
		}
	}
	return c, firstDenial
}
