package consultest

import (
	"fmt"
	"slices"
	"testing"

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
