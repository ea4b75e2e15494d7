package consultest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"
)

// patience is generous because only a failing test ever uses it up.
const patience = time.Minute

// Poll calls check until it returns nil. After a minute, or when ctx ends, it
// returns check's last error.
func Poll(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case <-time.After(pause):
		}
	}
}

// WaitLeader waits until the agent knows of a leader.
func (a *Agent) WaitLeader(ctx context.Context) error {
	return Poll(ctx, func() error {
		if a.Leader() == "" {
			return fmt.Errorf("%s has no leader", a.Name())
		}
		return nil
	})
}

// WaitAlive waits until the agent's LAN pool has exactly n alive members,
// itself included.
func (a *Agent) WaitAlive(ctx context.Context, n int) error { return a.waitAlive(ctx, n, a.Members) }

// WaitWANAlive is WaitAlive for the WAN pool.
func (a *Agent) WaitWANAlive(ctx context.Context, n int) error {
	return a.waitAlive(ctx, n, a.WANMembers)
}

func (a *Agent) waitAlive(ctx context.Context, n int, members func() (Pool, error)) error {
	return Poll(ctx, func() error {
		pool, err := members()
		if err == nil && len(pool.Alive()) != n {
			err = fmt.Errorf("%s sees %v, want %d alive", a.Name(), pool, n)
		}
		return err
	})
}

// WaitStatus waits until the agent sees the named LAN member in that state.
func (a *Agent) WaitStatus(ctx context.Context, name string, want Status) error {
	return Poll(ctx, func() error {
		pool, err := a.Members()
		if got := pool.Status(name); err == nil && got != want {
			err = fmt.Errorf("%s sees %s as %s, want %s", a.Name(), name, got, want)
		}
		return err
	})
}

// WaitSaved waits until the agent's Serf snapshot has its pool and an event. Serf
// flushes that file only when it appends to it, so each try fires an event, which
// needs a leader.
func (a *Agent) WaitSaved(ctx context.Context) error {
	return Poll(ctx, func() error {
		saved, err := os.ReadFile(a.SnapshotPath())
		if err != nil {
			return err
		}
		pool, err := a.Members()
		if err != nil {
			return err
		}
		lines := []string{"event-clock: "}
		for _, m := range pool {
			if m.Status == Alive {
				lines = append(lines, fmt.Sprintf("alive: %s %s\n", m.Name, m.Addr))
			}
		}
		for _, line := range lines {
			if !strings.Contains(string(saved), line) {
				_, _, err := a.API().Event().Fire(&api.UserEvent{Name: "flush"}, nil)
				return fmt.Errorf("the snapshot of %s lacks %q (event: %w)", a.Name(), line, err)
			}
		}
		return nil
	})
}
