// Package rollout restarts the servers of a real cluster in turn, under
// constant writes, and says what that cost.
package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// Plan says how the servers are restarted.
type Plan struct {
	Servers []*consultest.Agent
	// Gate, unless nil, comes before each stop.
	Gate func(*consultest.Agent) error
	// Downtime, unless zero, keeps each server down while the loop goes on, as a reboot does.
	// Otherwise the loop goes on once the server's API is up.
	Downtime time.Duration
}

// Cost is what a rollout did to its cluster.
type Cost struct {
	// BelowQuorum names the servers whose stop left fewer running voters than a quorum.
	BelowQuorum        []string
	Leaderless, Took   time.Duration
	Acknowledged, Lost int // writes
}

const prefix = "rollout/"

type rollout struct {
	Plan
	cost    Cost
	down    sync.Map // by name
	voters  []string // node IDs, as a leader last gave them
	written []string
}

// Run restarts each server once, and ends when all are back and take writes.
func Run(ctx context.Context, plan Plan) (Cost, error) {
	r := &rollout{Plan: plan}
	during, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	background.Go(func() { r.write(during) })
	background.Go(func() { r.watchLeader(during) })
	time.Sleep(time.Second) // so that there are writes to lose, even if the leader is the first to stop
	began := time.Now()
	err := r.restartAll(ctx)
	if r.Gate == nil {
		// Consul tries its snapshot only at its start, so if all were down at once, the first back may stay alone.
		for _, server := range r.Servers[1:] {
			err = cmp.Or(err, server.Join(r.Servers[0]))
		}
	}
	for _, server := range r.Servers {
		err = cmp.Or(err, consultest.Poll(ctx, func() error { return put(ctx, server, "done") }))
	}
	stop()
	background.Wait()
	r.cost.Took = time.Since(began)
	if err == nil {
		err = consultest.Poll(ctx, r.countLost)
	}
	return r.cost, err
}

func (r *rollout) restartAll(ctx context.Context) (err error) {
	errs := make([]error, len(r.Servers))
	var starts sync.WaitGroup
	defer func() { starts.Wait(); err = cmp.Or(err, errors.Join(errs...)) }()
	for i, server := range r.Servers {
		if r.Gate != nil {
			if err := r.Gate(server); err != nil {
				return err
			}
		}
		r.stop(server)
		starts.Go(func() {
			time.Sleep(r.Downtime)
			errs[i] = server.Start(ctx)
			r.down.Delete(server.Name())
		})
		if r.Downtime == 0 {
			starts.Wait()
		}
	}
	return nil
}

// stop takes the voters from the leader's own API, and so not from the evidence that a gate has.
func (r *rollout) stop(server *consultest.Agent) {
	if leader := r.leader(); leader != nil {
		if raft, err := leader.API().Operator().RaftGetConfiguration(&api.QueryOptions{AllowStale: true}); err == nil {
			r.voters = nil
			for _, peer := range raft.Servers {
				if peer.Voter {
					r.voters = append(r.voters, peer.ID)
				}
			}
		}
	}
	r.down.Store(server.Name(), true)
	server.Kill()
	running := slices.DeleteFunc(slices.Clone(r.Servers), func(a *consultest.Agent) bool {
		_, down := r.down.Load(a.Name())
		return down || !slices.Contains(r.voters, a.NodeID())
	})
	if len(running) <= len(r.voters)/2 {
		r.cost.BelowQuorum = append(r.cost.BelowQuorum, server.Name())
	}
}

func (r *rollout) leader() *consultest.Agent {
	for _, server := range r.Servers {
		if _, down := r.down.Load(server.Name()); !down && server.Leader() == server.RPCAddr().String() {
			return server
		}
	}
	return nil
}

func (r *rollout) watchLeader(ctx context.Context) {
	for ctx.Err() == nil {
		began := time.Now()
		leader := r.leader()
		time.Sleep(50 * time.Millisecond)
		if leader == nil {
			r.cost.Leaderless += time.Since(began)
		}
	}
}

func (r *rollout) write(ctx context.Context) {
	for n := 0; ctx.Err() == nil; n++ {
		if key := strconv.Itoa(n); put(ctx, r.Servers[n%len(r.Servers)], key) == nil {
			r.written = append(r.written, prefix+key)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func put(ctx context.Context, server *consultest.Agent, key string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := server.API().KV().Put(&api.KVPair{Key: prefix + key}, new(api.WriteOptions).WithContext(ctx))
	return err
}

func (r *rollout) countLost() error {
	keys, _, err := r.Servers[0].API().KV().Keys(prefix, "", &api.QueryOptions{RequireConsistent: true})
	if err != nil {
		return fmt.Errorf("read the writes back: %w", err)
	}
	r.cost.Acknowledged = len(r.written)
	r.cost.Lost = len(slices.DeleteFunc(r.written, func(key string) bool { return slices.Contains(keys, key) }))
	return nil
}
