//go:build unix

package longrun

import (
	"encoding/json"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

// statusLimit is how long a round waits for the status API.
const statusLimit = time.Second

// seenRound is one round of a watcher, as seen from outside.
type seenRound struct {
	requests    []string  // their paths
	first, last time.Time // when they arrived
	logged      []string  // the lines that show without --verbose
}

// recordRounds runs a watcher for n rounds, and returns each.
func recordRounds(t *testing.T, agent *consultest.TestAgent, target string, n int) []seenRound {
	t.Helper()
	var mu sync.Mutex
	var w *watcher
	rounds := make([]seenRound, n)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: agent.HTTPAddr().String()})
	api := netfault.HTTPProxy(t, consultest.NewAddr(t), agent.HTTPAddr())
	api.Override("/", func(response http.ResponseWriter, request *http.Request) {
		arrived := time.Now()
		mu.Lock()
		// A round waits for its requests, so this one belongs to the first that is unfinished.
		var finished struct{ Rounds int }
		if _, body, err := w.fetch("/status"); err == nil && json.Unmarshal([]byte(body), &finished) == nil && finished.Rounds < n {
			round := &rounds[finished.Rounds]
			if round.requests == nil {
				round.first = arrived
			}
			round.requests, round.last = append(round.requests, request.URL.Path), arrived
		}
		mu.Unlock()
		forward.ServeHTTP(response, request)
	})
	func() {
		mu.Lock()
		defer mu.Unlock()
		w = watch(t, "--verbose", "--json", "--http-addr", api.URL(), target)
	}()
	w.waitRound(n + 1)
	w.terminate().WantCode(0)

	mu.Lock()
	defer mu.Unlock()
	// With --verbose, every round's lines start with its verdict.
	current := -1
	for line := range strings.Lines(w.log()) {
		var entry struct{ Level, Msg string }
		_ = json.Unmarshal([]byte(line), &entry) // a line that is not JSON counts as logged
		if entry.Msg == "joined" || entry.Msg == "not joined" {
			current++
		}
		if entry.Level != "DEBUG" && current >= 0 && current < n {
			rounds[current].logged = append(rounds[current].logged, line)
		}
	}
	if current < n {
		t.Fatalf("%d verdicts were logged in %d rounds", current+1, n+1)
	}
	return slices.Clone(rounds)
}

// ranLate reports whether round i lasted long enough for the status API to
// time out. The requests of its neighbours bound it, whichever process was slow.
func ranLate(rounds []seenRound, i int) bool {
	return rounds[i+1].first.Sub(rounds[i-1].last) >= statusLimit
}

func isLateWarning(line string) bool { return strings.Contains(line, "the status API failed") }

// Not parallel: under load the status API is late, and fewer rounds can be held to silence.
func TestQuietRounds(t *testing.T) {
	consultest.NeedOwnIPs(t)
	server := newServer(t, consultest.Config{})
	client, neighbour := newMember(server, consultest.Config{}), newMember(server, consultest.Config{})
	client.WaitAlive(3)
	client.WaitLeader()
	confirming := []string{"/v1/catalog/node/" + client.Name(), "/v1/health/node/" + client.Name()}
	always := []string{"/v1/agent/self", confirming[1], "/v1/status/leader"}
	for _, tc := range []struct {
		name, target string
		requests     []string
	}{
		{"Raft peer", server.Target(), always},
		{"other member", neighbour.Target(), append([]string{"/v1/agent/members"}, always...)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			// The first round announces the state, and the last only shows when the one before it ended.
			const judged = 40
			rounds := recordRounds(t, client, tc.target, 1+judged+1)
			onTime, afterLate := 0, slices.ContainsFunc(rounds[0].logged, isLateWarning)
			for i := 1; i <= judged; i++ {
				requests, logged := slices.Sorted(slices.Values(rounds[i].requests)), rounds[i].logged
				asPromised := slices.Equal(requests, tc.requests)
				// A late status API costs a member list and a warning, which the next round takes back.
				late := ranLate(rounds, i)
				if late || afterLate {
					logged = slices.DeleteFunc(logged, isLateWarning)
					others := slices.DeleteFunc(slices.Clone(requests), func(path string) bool {
						return strings.HasPrefix(path, "/v1/status/") || slices.Contains(confirming, path)
					})
					asPromised = asPromised || slices.Equal(others, []string{"/v1/agent/members", "/v1/agent/self"}) || slices.Equal(others, always[:1])
				} else {
					onTime++
				}
				if !asPromised || len(logged) > 0 {
					t.Errorf("round %d (late: %v) requested %q and logged %q", i+1, late, requests, logged)
				}
				afterLate = late
			}
			t.Logf("%d of %d rounds were on time", onTime, judged)
			if onTime < judged/2 {
				t.Error("too few to show that rounds are quiet")
			}
			wantNoJoins(t, client)
		})
	}
}
