package consulapi

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/hashicorp/consul/api"
)

// CreateSession makes a session whose keys are deleted when it ends, and can be locked again at once.
// It has no health check, so that a flap in gossip does not end it.
func (c *Client) CreateSession(ctx context.Context, name string, ttl time.Duration) (id string, err error) {
	id, _, err = c.consul(ctx).Session().CreateNoChecks(&api.SessionEntry{
		Name: name, TTL: ttl.String(), Behavior: api.SessionBehaviorDelete,
		LockDelay: time.Millisecond, // zero would mean the default, 15 s
	}, nil)
	return id, c.explainStatus(ctx, err)
}

// RenewSession starts a session's TTL anew, unless it has ended.
func (c *Client) RenewSession(ctx context.Context, id string) (hasEnded bool, err error) {
	if err := c.awaitReplay(ctx); err != nil {
		return false, err
	}
	session, _, err := c.consul(ctx).Session().Renew(id, nil)
	return session == nil && err == nil, c.explainStatus(ctx, err)
}

// DestroySession ends a session, and so frees its locks.
func (c *Client) DestroySession(ctx context.Context, id string) error {
	if err := c.awaitReplay(ctx); err != nil {
		return err
	}
	_, err := c.consul(ctx).Session().Destroy(id, nil)
	return c.explainStatus(ctx, err)
}

// awaitReplay waits until the leader has applied its log, which it does before it answers a consistent read.
// Until then, a leader that has just started may not know a live session, and treats it as ended.
func (c *Client) awaitReplay(ctx context.Context) error {
	return c.ReadConsistently(ctx)
}

// AcquireLock locks a key for a session, unless another has it. holder becomes the key's value.
func (c *Client) AcquireLock(ctx context.Context, key, session, holder string) (acquired bool, err error) {
	lock := &api.KVPair{Key: key, Session: session, Value: []byte(holder), Flags: api.LockFlagValue}
	acquired, _, err = c.consul(ctx).KV().Acquire(lock, nil)
	return acquired, c.explainStatus(ctx, err)
}

// ReleaseLock unlocks a key, and does nothing unless the session holds it. It needs the same right as AcquireLock.
func (c *Client) ReleaseLock(ctx context.Context, key, session string) error {
	_, _, err := c.consul(ctx).KV().Release(&api.KVPair{Key: key, Session: session}, nil)
	return c.explainStatus(ctx, err)
}

// NodesWithSession names the nodes that have a session of that name.
func (c *Client) NodesWithSession(ctx context.Context, name string) (nodes []string, err error) {
	sessions, _, err := c.consul(ctx).Session().List(nil)
	for _, session := range sessions {
		if session.Name == name {
			nodes = append(nodes, session.Node)
		}
	}
	return nodes, c.explainStatus(ctx, err)
}

// LockHolder gives the value of a key that is locked, fit for a message.
func (c *Client) LockHolder(ctx context.Context, key string) (holder string, locked bool, err error) {
	lock, _, err := c.consul(ctx).KV().Get(key, nil)
	if err != nil || lock == nil {
		return "", false, c.explainStatus(ctx, err)
	}
	return clip(string(lock.Value)), lock.Session != "", nil
}

// TransferLeadership has the leader hand over to another voter. It returns a moment before that one
// is known to lead. It needs operator:write. Before Consul 1.15 its error is [errors.ErrUnsupported].
func (c *Client) TransferLeadership(ctx context.Context) error {
	_, err := c.consul(ctx).Operator().RaftLeaderTransfer("", nil)
	if answeredWith(err, http.StatusNotFound) {
		return errors.ErrUnsupported
	}
	return c.explainStatus(ctx, err)
}
