package main

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/testutil/memcluster"
)

func TestOnlyChangesAreLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		world := memcluster.New(memcluster.Options{})
		servers := world.AddCluster(3, memcluster.Config{})
		client := world.Add(memcluster.Config{})
		healthy := memcluster.Record{IPs: memcluster.IPs(servers...)}

		var out strings.Builder
		in := &invocation{console: console{stderr: &stream{Writer: &out}}}
		log := &roundLog{log: in.newLogger()}
		config := client.JoinConfig("consul.test")
		config.OnRound = log.record
		joiner, err := join.New(config)
		if err != nil {
			t.Fatal(err)
		}

		minute := func(want ...string) {
			t.Helper()
			out.Reset()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			joiner.Watch(ctx, nil)
			lines := strings.Split(out.String(), "\n")
			for i, line := range lines {
				if len(lines) != len(want)+1 || i < len(want) && !strings.Contains(line, want[i]) {
					t.Fatalf("want lines with %q, and got:\n%s", want, &out)
				}
			}
		}
		world.SetName("consul.test", memcluster.Record{Err: errors.New("server failure")})
		minute(`level=WARN msg="not joined" reason=unresolved`)
		world.SetName("consul.test", healthy)
		minute(`level=INFO msg=joined reason=joined`)
		minute()
		client.Crash()
		minute(`reason=agent_unreachable`)
	})
}
