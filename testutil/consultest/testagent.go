package consultest

import (
	"fmt"
	"net/netip"
	"testing"
)

// TestAgent is an Agent whose methods fail the test instead of returning an
// error, so only the test's own goroutine may call them. Other goroutines use
// the embedded Agent.
type TestAgent struct {
	*Agent
	t testing.TB
}

// Start is [Agent.Start] for a test.
func (a *TestAgent) Start() {
	a.t.Helper()
	must(a.t, a.Agent.Start(a.t.Context()))
}

// StartInBackground starts an agent that may never open its API.
func (a *TestAgent) StartInBackground() {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = a.Agent.Start(a.t.Context())
	}()
	a.t.Cleanup(func() { <-ended })
}

// Stop is [Agent.Stop] for a test.
func (a *TestAgent) Stop() {
	a.t.Helper()
	must(a.t, a.Agent.Stop(a.t.Context()))
}

// Restart is [Agent.Restart] for a test.
func (a *TestAgent) Restart() {
	a.t.Helper()
	must(a.t, a.Agent.Restart(a.t.Context()))
}

// Move is [Agent.Move] for a test.
func (a *TestAgent) Move() {
	a.t.Helper()
	NeedOwnIPs(a.t)
	must(a.t, a.Agent.Move())
}

// MoveTo is [Agent.MoveTo] for a test.
func (a *TestAgent) MoveTo(ip netip.Addr) {
	a.t.Helper()
	must(a.t, a.Agent.MoveTo(ip))
}

// Wipe is [Agent.Wipe] for a test.
func (a *TestAgent) Wipe() {
	a.t.Helper()
	must(a.t, a.Agent.Wipe())
}

// ForgetMembers is [Agent.ForgetMembers] for a test.
func (a *TestAgent) ForgetMembers() {
	a.t.Helper()
	must(a.t, a.Agent.ForgetMembers())
}

// Freeze is [Agent.Freeze] for a test.
func (a *TestAgent) Freeze() {
	a.t.Helper()
	must(a.t, a.Agent.Freeze())
}

// Thaw is [Agent.Thaw] for a test.
func (a *TestAgent) Thaw() {
	a.t.Helper()
	must(a.t, a.Agent.Thaw())
}

// Join is [Agent.Join] for a test.
func (a *TestAgent) Join(other *TestAgent) {
	a.t.Helper()
	must(a.t, a.Agent.Join(other.Agent))
}

// JoinWAN is [Agent.JoinWAN] for a test.
func (a *TestAgent) JoinWAN(other *TestAgent) {
	a.t.Helper()
	must(a.t, a.Agent.JoinWAN(other.Agent))
}

// WaitLeader is [Agent.WaitLeader] for a test.
func (a *TestAgent) WaitLeader() {
	a.t.Helper()
	must(a.t, a.Agent.WaitLeader(a.t.Context()))
}

// WaitLeaderless waits until the agent knows of no leader.
func (a *TestAgent) WaitLeaderless() {
	a.t.Helper()
	Eventually(a.t, func() error {
		if leader := a.Leader(); leader != "" {
			return fmt.Errorf("%s still has the leader %s", a.Name(), leader)
		}
		return nil
	})
}

// WaitAlive is [Agent.WaitAlive] for a test.
func (a *TestAgent) WaitAlive(n int) {
	a.t.Helper()
	must(a.t, a.Agent.WaitAlive(a.t.Context(), n))
}

// WaitWANAlive is [Agent.WaitWANAlive] for a test.
func (a *TestAgent) WaitWANAlive(n int) {
	a.t.Helper()
	must(a.t, a.Agent.WaitWANAlive(a.t.Context(), n))
}

// WaitStatus is [Agent.WaitStatus] for a test.
func (a *TestAgent) WaitStatus(name string, want Status) {
	a.t.Helper()
	must(a.t, a.Agent.WaitStatus(a.t.Context(), name, want))
}

// Members is [Agent.Members] for a test.
func (a *TestAgent) Members() Pool {
	a.t.Helper()
	pool, err := a.Agent.Members()
	must(a.t, err)
	return pool
}

// WANMembers is [Agent.WANMembers] for a test.
func (a *TestAgent) WANMembers() Pool {
	a.t.Helper()
	pool, err := a.Agent.WANMembers()
	must(a.t, err)
	return pool
}

// NewToken is [Agent.NewToken] for a test.
func (a *TestAgent) NewToken(rules string) string {
	a.t.Helper()
	secret, err := a.Agent.NewToken(a.t.Context(), rules)
	must(a.t, err)
	return secret
}
