package e2e

import (
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestTwoServersThatEachElectedThemselves(t *testing.T) {
	t.Parallel()
	one, other := newServer(t, config{}), newServer(t, config{})
	check(t, one, other.Target()).exits(78, "would_merge").says("remove bootstrap", "two leaders")
}

func TestAHostThatIsUpAndGossipsElsewhere(t *testing.T) {
	t.Parallel()
	check(t, newClient(t), consultest.NewAddr(t).String()).exits(1, "not_joined").says("bind_addr")
}
