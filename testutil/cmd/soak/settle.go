package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/consul/api"
)

const (
	settleLimit = 3 * time.Minute
	// foundingKey is written once. A server without it has another Raft's log.
	foundingKey = "founded"
)

// settle waits for one pool. It goes on to wait for Raft, so that each burst starts with five voters.
func (f *fleet) settle(ctx context.Context) (heal, error) {
	healed, err := f.awaitOnePool(ctx)
	if err != nil {
		return healed, err
	}
	return healed, f.await(ctx, func(h *host) error { return f.atRest(ctx, h) })
}

// await polls until check passes on every host in turn.
func (f *fleet) await(ctx context.Context, check func(*host) error) error {
	began := time.Now()
	for next := 0; next < len(f.hosts); {
		h := f.hosts[next]
		if h.watcher.Exited() {
			return fmt.Errorf("a watcher exited with %d; %s", h.watcher.Wait(), h.endOfLog())
		}
		err := check(h)
		if err == nil {
			next++
			continue
		}
		if time.Since(began) > settleLimit {
			return fmt.Errorf("after %s, %s: %w; %s", settleLimit, h.agent.Name(), err, h.endOfLog())
		}
		if err := sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
		next = 0
	}
	return nil
}

func (f *fleet) atRest(ctx context.Context, h *host) error {
	if leader, first := h.agent.Leader(), f.hosts[0].agent.Leader(); leader == "" || leader != first {
		return fmt.Errorf("its leader is %q, and the first server's is %q", leader, first)
	}
	if _, err := h.get(ctx, "/readyz"); err != nil {
		return err
	}
	if err := h.confirmed(ctx); err != nil || !h.server {
		return err
	}
	if f.marked {
		if err := h.hasMarkedLog(); err != nil {
			return err
		}
	}
	raft, err := h.agent.API().Operator().RaftGetConfiguration(nil)
	if err != nil {
		return err
	}
	for _, peer := range raft.Servers {
		if peer.Voter && peer.ID == h.agent.NodeID() && len(raft.Servers) == servers {
			return nil
		}
	}
	return fmt.Errorf("it is not one of %d voters: Raft has %d servers", servers, len(raft.Servers))
}

// confirmed wants the host's watcher to say that the cluster lists its agent.
func (h *host) confirmed(ctx context.Context) error {
	page, err := h.get(ctx, "/status")
	if err != nil {
		return err
	}
	var report struct {
		Joined, Confirmed bool
		Message           string
	}
	if err := json.Unmarshal([]byte(page), &report); err != nil {
		return err
	}
	if !report.Joined || !report.Confirmed {
		return fmt.Errorf("the watcher of %s has joined %t and confirmed %t: %s", h.agent.Name(), report.Joined, report.Confirmed, report.Message)
	}
	return nil
}

func (f *fleet) markLog() error {
	_, err := f.hosts[0].agent.API().KV().Put(&api.KVPair{Key: foundingKey}, nil)
	f.marked = err == nil
	return err
}

func (h *host) hasMarkedLog() error {
	pair, _, err := h.agent.API().KV().Get(foundingKey, &api.QueryOptions{AllowStale: true})
	if err == nil && pair == nil {
		err = errors.New("its store lacks what was written at the start")
	}
	return err
}
