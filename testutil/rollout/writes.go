package rollout

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/consultest"
)

const writePause = 25 * time.Millisecond

// writes is the load on a cluster: each writer puts one new key after another, through each server in turn.
type writes struct {
	servers []*consultest.Agent
	prefix  string
	stop    func()

	mu           sync.Mutex
	acknowledged []string
	last         time.Time
	longestGap   time.Duration
}

func startWriting(ctx context.Context, servers []*consultest.Agent, writers int) *writes {
	w := &writes{servers: servers, prefix: "rollout/" + consultest.NewNodeID() + "/"}
	ctx, cancel := context.WithCancel(ctx)
	var writing sync.WaitGroup
	for writer := range writers {
		writing.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				key := fmt.Sprint(w.prefix, writer, "-", n)
				if put(ctx, servers[(writer+n)%len(servers)], key) == nil {
					w.note(key)
				}
				time.Sleep(writePause)
			}
		})
	}
	w.stop = func() {
		w.note() // a gap that is still open counts too
		cancel()
		writing.Wait()
	}
	return w
}

func (w *writes) note(keys ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.last.IsZero() {
		w.longestGap = max(w.longestGap, time.Since(w.last))
	}
	w.last, w.acknowledged = time.Now(), append(w.acknowledged, keys...)
}

func (w *writes) countLost(ctx context.Context) (lost int, err error) {
	var keys []string
	err = consultest.Poll(ctx, func() (err error) {
		keys, _, err = w.servers[0].API().KV().Keys(w.prefix, "", &api.QueryOptions{RequireConsistent: true})
		return err
	})
	slices.Sort(keys)
	for _, key := range w.acknowledged {
		if _, kept := slices.BinarySearch(keys, key); !kept {
			lost++
		}
	}
	return lost, err
}

// WaitForWrite waits until a write through a server is acknowledged.
func WaitForWrite(ctx context.Context, server *consultest.Agent) error {
	return consultest.Poll(ctx, func() error { return put(ctx, server, "rollout/done") })
}

func put(ctx context.Context, server *consultest.Agent, key string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := server.API().KV().Put(&api.KVPair{Key: key}, new(api.WriteOptions).WithContext(ctx))
	return err
}
