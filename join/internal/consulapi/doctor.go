package consulapi

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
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

func (c *Client) get(ctx context.Context, path string, query url.Values, reply any) error {
	endpoint := c.base.JoinPath(path)
	endpoint.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint.String(), nil)
	if err != nil {
		return err
	}
	response, err := c.httpClient(ctx).Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if err := json.NewDecoder(response.Body).Decode(reply); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, response.Body) // so that the connection can be used again
	return err
}

// ReachLeader makes a read that only the leader answers. It sends no token:
// ACLs then empty the answer, and log nothing.
func (c *Client) ReachLeader(ctx context.Context) error {
	err := c.get(context.WithValue(ctx, chosenToken{}, ""), "/v1/health/node/consul-join", url.Values{"leader": {""}}, new([]struct{}))
	if status, answered := errors.AsType[*statusError](err); err == nil || answered && status.code == http.StatusForbidden {
		return nil // a denial is about the agent's default token, and not about the leader
	}
	return c.explainStatus(ctx, err)
}

// ReachDatacenter has the agent get an answer from another datacenter.
func (c *Client) ReachDatacenter(ctx context.Context, name string) error {
	if err := c.get(ctx, "/v1/status/leader", url.Values{"dc": {name}}, new(string)); err != nil {
		return c.explainStatus(ctx, err)
	}
	return nil
}

// SeesServices reports whether the token in use may read one of the agent's
// services, which a recovery token never may.
func (c *Client) SeesServices(ctx context.Context) bool {
	var local map[string]struct{}
	return c.get(ctx, "/v1/agent/services", nil, &local) == nil && len(local) > 0
}

// Services compares the agent's services with the catalog's. Both are read
// with one token, since ACLs hide services from either list.
func (c *Client) Services(ctx context.Context, node string) (services cluster.Services, err error) {
	err = c.readWithEitherToken(ctx, "the catalog", func(ctx context.Context) (bool, error) {
		var local map[string]struct{}
		if err := c.get(ctx, "/v1/agent/services", nil, &local); err != nil || len(local) == 0 {
			return false, err
		}
		var entry *struct{ Services map[string]struct{} }
		if err := c.readStale(ctx, "/v1/catalog/node/", node, &entry); err != nil || entry == nil {
			return false, err
		}
		services.Compared = len(local)
		maps.DeleteFunc(local, func(id string, _ struct{}) bool { _, listed := entry.Services[id]; return listed })
		services.Missing = slices.Sorted(maps.Keys(local))
		return true, nil
	})
	if err != nil || services.Compared > 0 {
		return services, err
	}

	var self struct {
		Stats struct{ Agent struct{ Services string } }
	}
	if err := c.get(ctx, "/v1/agent/self", nil, &self); err != nil {
		return services, c.explain(ctx, err)
	}
	services.Hidden, _ = strconv.Atoi(self.Stats.Agent.Services)
	return services, nil
}

// AgentsWords gives the agent's own text from the error of a call that it passed on to a server.
func AgentsWords(err error) string {
	if _, words, found := strings.Cut(err.Error(), " answered 500 "); found {
		return words
	}
	return err.Error()
}

// NothingListens tells a closed API from one that is slow, or is something else.
func NothingListens(f *cluster.Error) bool {
	return f.Reason == cluster.ReasonAgentUnreachable && (strings.Contains(f.Message, "refused") || strings.HasSuffix(f.Message, "does not exist"))
}

// TimedOut reports whether the agent was still waiting when a call's time ran out.
func TimedOut(err error) bool { return strings.HasSuffix(err.Error(), "did not answer in time") }

// WaitedForAnother reports whether an error is that of a call which shared another's failed connection.
func WaitedForAnother(err error) bool { return strings.Contains(err.Error(), "lead thread") }
