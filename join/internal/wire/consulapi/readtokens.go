package consulapi

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/consul-join/consul-join/join/report"
)

// denialMemory is how long a token that ACLs denied a read is not used for it
// again. Each denial is an error in the agent's log.
const denialMemory = time.Hour

// chosenToken is the context key of a token that replaces the one in use.
type chosenToken struct{}

func withToken(ctx context.Context, token string) context.Context {
	return context.WithValue(ctx, chosenToken{}, token)
}

// readTokens picks the token for reads that go on to the servers.
type readTokens struct {
	agent    string
	recovery string // not for the servers, most of which log it as unknown

	mu     sync.Mutex
	denied map[deniedRead]time.Time
}

type deniedRead struct{ what, token string }

func newReadTokens(config Config) *readTokens {
	return &readTokens{agent: config.AgentToken, recovery: config.RecoveryToken, denied: map[deniedRead]time.Time{}}
}

func (r *readTokens) candidates(what, inUse string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.denied, func(_ deniedRead, at time.Time) bool { return time.Since(at) > denialMemory })
	tokens := slices.Compact([]string{inUse, cmp.Or(r.agent, inUse)})
	if r.agent == "" && inUse == r.recovery {
		tokens = []string{""} // as the agent itself reads
	}
	return slices.DeleteFunc(tokens, func(token string) bool {
		_, denied := r.denied[deniedRead{what, token}]
		isRecoveryToken := token != "" && token == r.recovery
		return denied || isRecoveryToken
	})
}

func (r *readTokens) deny(what, token string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.denied[deniedRead{what, token}] = time.Now()
}

// readWithEitherToken reads with the token in use and, if ACLs deny that or it
// finds nothing, with the agent's own. ACLs often hide what they deny.
func (c *Client) readWithEitherToken(ctx context.Context, what string, read func(context.Context) (found bool, err error)) error {
	var outcome error = report.Fail(report.CodeAccessDenied, "ACLs deny reading %s", what)
	for _, token := range c.readers.candidates(what, c.tokens.tokenWithin(ctx)) {
		found, err := read(withToken(ctx, token))
		switch {
		case isForbidden(err):
			c.readers.deny(what, token)
		case err != nil:
			return c.explainStatus(ctx, err)
		case found:
			return nil
		default:
			outcome = nil
		}
	}
	return outcome
}
