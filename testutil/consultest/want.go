package consultest

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"
)

// WantJoins fails the test unless the agent's Joins are exactly want.
func WantJoins(t testing.TB, a *TestAgent, want int) {
	t.Helper()
	if got := a.Joins(); got != want {
		t.Errorf("%s was asked for %d joins, want %d", a.Name(), got, want)
	}
}

// WantOnePool waits until each of the agents sees them all alive, and no other.
func WantOnePool(t testing.TB, agents ...*TestAgent) {
	t.Helper()
	var want []string
	for _, a := range agents {
		want = append(want, a.Name())
	}
	slices.Sort(want)
	for _, a := range agents {
		Eventually(t, func() error {
			if got := a.Members().Alive(); !slices.Equal(got, want) {
				return fmt.Errorf("%s sees %v, want %v", a.Name(), got, want)
			}
			return nil
		})
	}
}

var complaint = regexp.MustCompile(`(?m)^.*\[(WARN|ERR|ERROR)\].*$`)

// WantQuiet fails the test if an agent logs a warning or an error during work.
func WantQuiet(t testing.TB, agents []*TestAgent, work func()) {
	t.Helper()
	var before []int
	for _, a := range agents {
		before = append(before, len(a.Log()))
	}
	work()
	for i, a := range agents {
		a.Members() // a round trip, so that what was caused has been written
		if lines := complaint.FindAllString(a.Log()[before[i]:], -1); len(lines) > 0 {
			t.Errorf("%s logged:\n%s", a.Name(), strings.Join(lines, "\n"))
		}
	}
}

// WaitLogged waits until the agent's log has text.
func (a *TestAgent) WaitLogged(text string) {
	a.t.Helper()
	WaitCount(a.t, "times "+text, func() int { return strings.Count(a.Log(), text) }, 1)
}

// WaitHoldingBack waits until the agent no longer says who it is, as while a write of its own hangs.
func (a *TestAgent) WaitHoldingBack() {
	a.t.Helper()
	Eventually(a.t, func() error {
		ctx, cancel := context.WithTimeout(a.t.Context(), time.Second)
		defer cancel()
		if _, err := a.API().Raw().Query("/v1/agent/self", new(any), new(api.QueryOptions).WithContext(ctx)); err == nil {
			return fmt.Errorf("%s still gives its account", a.Name())
		}
		return nil
	})
}

// WaitRegistered waits until the leader has put the agent into the catalog, alive.
// By then a new leader has also set up its CA, which until then can log errors.
func (a *TestAgent) WaitRegistered() {
	a.t.Helper()
	Eventually(a.t, func() error {
		checks, _, err := a.API().Health().Node(a.Name(), nil)
		if err == nil && (len(checks) == 0 || checks.AggregatedStatus() != api.HealthPassing) {
			err = fmt.Errorf("%s has the checks %v", a.Name(), checks)
		}
		return err
	})
}

const dataKey = "owner"

// PutData marks the agent's cluster with a value in its store.
func PutData(t testing.TB, a *TestAgent, value string) {
	t.Helper()
	Eventually(t, func() error {
		_, err := a.API().KV().Put(&api.KVPair{Key: dataKey, Value: []byte(value)}, nil)
		return err
	})
}

// WantData waits until each server's own copy of the store holds value.
func WantData(t testing.TB, value string, servers ...*TestAgent) {
	t.Helper()
	for _, server := range servers {
		Eventually(t, func() error {
			pair, _, err := server.API().KV().Get(dataKey, &api.QueryOptions{AllowStale: true})
			if err == nil && (pair == nil || string(pair.Value) != value) {
				err = fmt.Errorf("%s holds %+v, want %q", server.Name(), pair, value)
			}
			return err
		})
	}
}

// WaitCount waits until count has reached n.
func WaitCount(t testing.TB, what string, count func() int, n int) {
	t.Helper()
	Eventually(t, func() error {
		if got := count(); got < n {
			return fmt.Errorf("%d %s, want %d", got, what, n)
		}
		return nil
	})
}
