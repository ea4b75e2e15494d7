package evidence

import (
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

// stall is longer than a first look may take, and shorter than the second.
const stall = 2600 * time.Millisecond

func TestTheServerStallsWhileANamesakeLooks(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	s.cfg.Extra = noProbes
	server, original := newPair(t, s.cfg)
	namesake := consultest.New(t, s.with(func(c *config) { c.Name = original.Name() }))
	neverJoins(t, namesake)

	server.Freeze()
	running := s.start("ensure", namesake, "--retry-max", "3", server.Target())
	time.Sleep(stall)
	server.Thaw()
	running.Outcome().Exits(78, "name_conflict")
}

func TestALookThatStalledGetsMoreTime(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	server, original := newPair(t, s.cfg)
	slow := netfault.Proxy(t, consultest.NewAddr(t), stall, server.LANAddr()).Addr().String()
	namesake, newcomer := consultest.New(t, s.with(func(c *config) { c.Name = original.Name() })), consultest.New(t, s.cfg)
	neverJoins(t, namesake)

	refused, joining := s.start("ensure", namesake, "--retry-max", "2", slow), s.start("ensure", newcomer, slow)
	refused.Outcome().Exits(78, "name_conflict")
	joining.Outcome().Joins()
	consultest.WantJoins(t, newcomer, 1)
}
