package consulapi

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Token gives the token in use, and the recovery token where that is known. Both are secrets.
func (c *Client) Token() (inUse, recovery string) { return c.tokens.token(), c.readers.recovery }

// HasAgentToken reports whether the agent's own token is known.
func (c *Client) HasAgentToken() bool { return c.readers.agent != "" }

// AsAgent gives a client that reads with the agent's own token, or nil if there is no other to try.
func (c *Client) AsAgent() *Client {
	if c.readers.agent == "" || c.readers.agent == c.tokens.token() {
		return nil
	}
	derived := *c
	derived.tokens = &tokenSource{fallback: c.readers.agent}
	return &derived
}

// KeepingToken gives a client that treats the token in use as the recovery
// token, and so never has it sent on to the servers.
func (c *Client) KeepingToken() *Client {
	derived := *c
	derived.readers = newReadTokens(Config{AgentToken: c.readers.agent, RecoveryToken: c.tokens.token()})
	return &derived
}

// ReachLeader makes a read that only the leader answers. It sends no token:
// ACLs then empty the answer, and log nothing.
func (c *Client) ReachLeader(ctx context.Context) error {
	err := c.readJSON(withToken(ctx, ""), "/v1/health/node/consul-join?leader=", new([]struct{}))
	if err == nil || isForbidden(err) {
		return nil // a denial is about the agent's default token, and not about the leader
	}
	return c.explainStatus(ctx, err)
}

// ReachDatacenter has the agent get an answer from another datacenter.
func (c *Client) ReachDatacenter(ctx context.Context, name string) error {
	if err := c.readJSON(ctx, "/v1/status/leader?dc="+url.QueryEscape(name), new(string)); err != nil {
		return c.explainStatus(ctx, err)
	}
	return nil
}

// SeesServices reports whether the token in use may read one of the agent's
// services, which a recovery token never may.
func (c *Client) SeesServices(ctx context.Context) bool {
	var local map[string]struct{}
	return c.readJSON(ctx, "/v1/agent/services", &local) == nil && len(local) > 0
}

// RaftConfiguration reads one server's own. Where ACLs deny it the agent logs that, so it is not for a healthy cluster.
func (c *Client) RaftConfiguration(ctx context.Context) (peers []cluster.RaftPeer) {
	_ = c.readWithEitherToken(ctx, "Raft's configuration", func(ctx context.Context) (bool, error) {
		var reply struct {
			Servers []struct {
				ID, Address string
				Voter       bool
			}
		}
		err := c.readJSON(ctx, "/v1/operator/raft/configuration?stale", &reply)
		for _, s := range reply.Servers {
			peers = append(peers, cluster.RaftPeer{ID: s.ID, Addr: parseAddrPort(s.Address), Voter: s.Voter})
		}
		return true, err
	}) // without it, every peer is taken for a voter
	return peers
}

// AgentsWords gives the agent's own text from the error of a call that it passed on to a server.
// It starts with the status where that says to try later.
func AgentsWords(err error) string {
	switch status, answered := errors.AsType[*statusError](err); {
	case Limits(err):
		return clip(status.Error())
	case answered && status.code == http.StatusInternalServerError:
		return clip(status.body)
	}
	return err.Error()
}

// Limits reports whether the agent has turned a request down as one too many.
func Limits(err error) bool {
	return answeredWith(err, http.StatusTooManyRequests, http.StatusServiceUnavailable)
}

// NothingListens tells a closed API from one that is slow, or is something else.
func NothingListens(err error) bool {
	unanswered, is := errors.AsType[*transportError](err)
	return is && (errors.Is(err, fs.ErrNotExist) || strings.Contains(unanswered.words, "refused")) // the system's word
}

// TimedOut reports whether the agent was still waiting when a call's time ran out.
func TimedOut(err error) bool { return errors.Is(err, context.DeadlineExceeded) }

// WaitedForAnother reports whether an error is that of a call which shared another's failed connection.
func WaitedForAnother(err error) bool { return strings.Contains(err.Error(), "lead thread") }
