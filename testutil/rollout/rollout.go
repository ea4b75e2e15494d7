// Package rollout restarts the servers of a real cluster under constant writes, and says what that cost.
package rollout

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// Plan says how the servers are restarted.
type Plan struct {
	Servers []*consultest.Agent
	// Restart is what an operator does for one server. env is that of a shell
	// on its host, in which "systemctl restart consul" restarts that server.
	Restart func(server *consultest.Agent, env []string) error
	// AtOnce calls Restart for all servers at the same instant, and not for one after another.
	AtOnce bool
	// StopDelay is how long systemctl takes before it stops the agent.
	StopDelay time.Duration
	// WhileDown, unless nil, keeps a server down until it returns, as a reboot does. systemctl
	// then returns once the server has stopped, and otherwise once its API is up again.
	WhileDown func(server *consultest.Agent)
	// Writers is how many write at once. Zero means two.
	Writers int
}

// Cost is what a rollout did to its cluster.
type Cost struct {
	// Stops counts the restarts, and MostDown the servers that were down at one time.
	Stops, MostDown int
	// BelowQuorum names the servers whose stop left fewer running voters than a quorum.
	BelowQuorum []string
	// Hung names the servers that did not end on SIGTERM.
	Hung []string
	// LongestGap is the longest time in which no write was acknowledged.
	LongestGap, Took   time.Duration
	Acknowledged, Lost int // writes
}

type rollout struct {
	Plan
	starts sync.WaitGroup

	mu       sync.Mutex
	cost     Cost
	down     map[*consultest.Agent]bool // from the signal until the start is begun
	voters   []string                   // node IDs, as a leader last gave them
	startErr error
}

// Run has each server restarted, and ends when all are back and take writes.
func Run(ctx context.Context, plan Plan) (Cost, error) {
	r := &rollout{Plan: plan, down: map[*consultest.Agent]bool{}}
	writes := startWriting(ctx, plan.Servers, cmp.Or(plan.Writers, 2))
	time.Sleep(time.Second) // so that there are writes to lose, even if the leader is the first to stop
	began := time.Now()
	err := r.restartAll(ctx)
	r.starts.Wait()
	err = errors.Join(err, r.startErr)
	if len(r.cost.BelowQuorum) > 0 {
		// Consul tries its snapshot only at its start, so if all were down at once, the first back may stay alone.
		for _, server := range r.Servers[1:] {
			err = cmp.Or(err, server.Join(r.Servers[0]))
		}
	}
	for _, server := range r.Servers {
		err = cmp.Or(err, WaitForWrite(ctx, server))
	}
	r.cost.Took = time.Since(began)
	writes.stop()
	r.cost.LongestGap, r.cost.Acknowledged = writes.longestGap, len(writes.acknowledged)
	if err == nil {
		r.cost.Lost, err = writes.countLost(ctx)
	}
	return r.cost, err
}

func (r *rollout) restartAll(ctx context.Context) error {
	errs := make([]error, len(r.Servers))
	var operators sync.WaitGroup
	for i, server := range r.Servers {
		operators.Go(func() { errs[i] = r.operate(ctx, server) })
		if r.AtOnce {
			continue
		}
		if operators.Wait(); errs[i] != nil {
			break
		}
	}
	operators.Wait()
	return errors.Join(errs...)
}

func (r *rollout) operate(ctx context.Context, server *consultest.Agent) error {
	dir, err := os.MkdirTemp("", "rollout-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	stopServing, err := serveSystemctl(dir, func(verb string) error {
		if verb != "restart" {
			return errors.ErrUnsupported
		}
		return r.restart(ctx, server)
	})
	if err != nil {
		return err
	}
	defer stopServing()
	return r.Restart(server, shellEnv(dir, server))
}

func (r *rollout) restart(ctx context.Context, server *consultest.Agent) error {
	time.Sleep(r.StopDelay)
	r.noteStop(server)
	hung, err := server.Terminate()
	if err != nil {
		return err
	}
	if hung {
		r.mu.Lock()
		r.cost.Hung = append(r.cost.Hung, server.Name())
		r.mu.Unlock()
	}
	if r.WhileDown == nil {
		return r.start(ctx, server)
	}
	r.starts.Go(func() {
		r.WhileDown(server)
		_ = r.start(ctx, server)
	})
	return nil
}

func (r *rollout) start(ctx context.Context, server *consultest.Agent) error {
	r.mu.Lock()
	delete(r.down, server)
	r.mu.Unlock()
	err := server.Start(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.startErr = errors.Join(r.startErr, err)
	return err
}

// noteStop takes the voters from the leader's own API, and so not from the evidence that a gate has.
func (r *rollout) noteStop(stopping *consultest.Agent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	up := slices.DeleteFunc(slices.Clone(r.Servers), func(a *consultest.Agent) bool {
		_, err := a.Members()
		return r.down[a] || err != nil
	})
	for _, server := range up {
		if server.Leader() == server.RPCAddr().String() {
			r.readVoters(server)
		}
	}
	r.down[stopping] = true
	up = slices.DeleteFunc(up, func(a *consultest.Agent) bool { return a == stopping })
	r.cost.Stops++
	r.cost.MostDown = max(r.cost.MostDown, len(r.Servers)-len(up))
	voting := slices.DeleteFunc(up, func(a *consultest.Agent) bool { return !slices.Contains(r.voters, a.NodeID()) })
	if len(voting) <= len(r.voters)/2 {
		r.cost.BelowQuorum = append(r.cost.BelowQuorum, stopping.Name())
	}
}

func (r *rollout) readVoters(leader *consultest.Agent) {
	raft, err := leader.API().Operator().RaftGetConfiguration(&api.QueryOptions{AllowStale: true})
	if err != nil {
		return
	}
	r.voters = nil
	for _, peer := range raft.Servers {
		if peer.Voter {
			r.voters = append(r.voters, peer.ID)
		}
	}
}
