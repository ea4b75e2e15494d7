package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/consul-join/consul-join/testutil/dnstest"
)

const (
	spareServers    = servers / 2 // how many the quorum can do without
	quorumLossEvery = 4           // bursts, starting with the first
)

// chaos makes the faults, and keeps their figures.
type chaos struct {
	*fleet
	random *rand.Rand
	began  time.Time

	down    []*host
	retired []netip.Addr // of replaced servers

	counts map[string]int
	heals  []heal
}

func newChaos(f *fleet, seed uint64) *chaos {
	return &chaos{fleet: f, random: rand.New(rand.NewPCG(seed, 0)), counts: map[string]int{}}
}

func (c *chaos) run(ctx context.Context, duration time.Duration) error {
	for c.began = time.Now(); time.Since(c.began) < duration; {
		if err := c.burst(ctx); err != nil {
			return err
		}
		healed, err := c.settle(ctx)
		if err != nil {
			return err
		}
		c.heals = append(c.heals, healed)
		c.logf("one pool after %.1f s", healed.took.Seconds())
		for _, d := range healed.inOrder() {
			if d.overdue() {
				c.logf("  OVERDUE: %s; %s", d, d.host.endOfLog())
			} else if healed.took > allowance {
				c.logf("  %s", d)
			}
		}
	}
	return nil
}

// burst takes agents down and starts them again, with DNS disturbed throughout half of the bursts.
func (c *chaos) burst(ctx context.Context) error {
	c.down = nil
	takeDown := c.takeDownAFew
	if len(c.heals)%quorumLossEvery == 0 {
		takeDown = c.loseQuorum
	}
	if err := takeDown(ctx); err != nil {
		return err
	}
	c.mendDNS()
	if c.random.IntN(2) == 0 {
		c.disturbDNS()
	}
	if err := c.pause(ctx); err != nil {
		return err
	}
	for _, h := range c.down {
		if err := h.startAgent(ctx); err != nil {
			return err
		}
	}
	defer c.mendDNS()
	return c.pause(ctx)
}

func (c *chaos) pause(ctx context.Context) error {
	return sleep(ctx, time.Duration(c.random.Int64N(int64(4*time.Second))))
}

func (c *chaos) takeDownAFew(context.Context) error {
	for range 1 + c.random.IntN(spareServers) {
		if err := c.takeDown(c.hosts[c.random.IntN(len(c.hosts))], true); err != nil {
			return err
		}
	}
	return nil
}

// loseQuorum takes down most or all of the servers, until none has a leader.
// Enough of them keep their data for the quorum to return.
func (c *chaos) loseQuorum(ctx context.Context) error {
	lost := c.random.Perm(servers)[:spareServers+1+c.random.IntN(servers-spareServers)]
	c.note("Quorum lost", fmt.Sprintf("%d of %d servers", len(lost), servers))
	for i, server := range lost {
		if err := c.takeDown(c.hosts[server], i < spareServers); err != nil {
			return err
		}
	}
	return c.await(ctx, func(h *host) error {
		if leader := h.agent.Leader(); leader != "" {
			return fmt.Errorf("it still has the leader %s, without a quorum", leader)
		}
		return nil
	})
}

func (c *chaos) takeDown(h *host, mayReplace bool) error {
	if slices.Contains(c.down, h) {
		return nil
	}
	c.down = append(c.down, h)
	h.agent.Kill()
	role := "Client"
	if h.server {
		role = "Server"
	}
	fate := c.random.IntN(4)
	if !mayReplace {
		fate %= 2
	}
	switch fate {
	case 0:
		c.note(role+" killed and restarted", h.agent.Name())
		return nil
	case 1:
		c.note(role+" killed, and restarted without its list of peers", h.agent.Name())
		return os.RemoveAll(filepath.Join(h.agent.DataDir(), "serf"))
	default:
		c.note(role+" replaced at a new address", h.agent.Name())
		if h.server {
			c.retired = append(c.retired, h.agent.IP())
		}
		return h.replaceAgent()
	}
}

func (c *chaos) disturbDNS() {
	const otherName = "moved.example.test"
	ips := c.serverIPs()
	changes := []struct {
		name  string
		apply func()
	}{
		{"DNS lists one server", func() { c.dns.SetAddrs(serversName, ips[c.random.IntN(len(ips))]) }},
		{"DNS also lists replaced servers", func() { c.dns.SetAddrs(serversName, slices.Concat(c.retired, ips)...) }},
		{"DNS has no such name", func() { c.dns.SetAddrs(serversName) }},
		{"DNS moves the CNAME", func() { c.dns.SetAddrs(otherName, ips...); c.dns.SetCNAME(targetName, otherName) }},
		{"DNS answers SERVFAIL", func() { c.dns.SetFault(dnstest.FaultServFail) }},
		{"DNS is silent", func() { c.dns.SetFault(dnstest.FaultSilent) }},
		{"DNS truncates every UDP answer", func() { c.dns.SetFault(dnstest.FaultTruncate) }},
	}
	change := changes[c.random.IntN(len(changes))]
	c.note(change.name, targetName)
	change.apply()
}

func (c *chaos) note(fault, subject string) {
	c.counts[fault]++
	c.logf("%s: %s", fault, subject)
}

func (c *chaos) logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%5.0f s  %s\n", time.Since(c.began).Seconds(), fmt.Sprintf(format, args...))
}

func (c *chaos) printFaults(out io.Writer) {
	fmt.Fprintln(out, "| Fault | Times |\n|---|---|")
	for _, fault := range slices.Sorted(maps.Keys(c.counts)) {
		fmt.Fprintf(out, "| %s | %d |\n", fault, c.counts[fault])
	}
}
