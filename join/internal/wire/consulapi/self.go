package consulapi

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/consul-join/consul-join/internal/hostnet"
	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Self reads the agent's account of itself.
func (c *Client) Self(ctx context.Context) (cluster.Self, error) {
	var reply selfReply
	if err := c.readSelf(ctx, &reply); err != nil {
		return cluster.Self{}, c.explain(ctx, err)
	}
	self := reply.self()
	if self.Name == "" || !self.Addr.IsValid() {
		return cluster.Self{}, c.notAnAgent("its answer names no member")
	}
	c.aclsOff.Store(!self.ACLs)
	return self, nil
}

// readSelf decodes into a struct of ours, because consul/api has no type for this reply, only nested maps.
func (c *Client) readSelf(ctx context.Context, reply any) error {
	_, err := c.consul(ctx).Raw().Query("/v1/agent/self", reply, nil)
	return err
}

// SelfOrPartial is Self for a caller that can do with a Partial account.
//
// An agent keeps its local state locked while it tries to tell a leader of a
// changed check: 7 s a check if there is none, and longer if it is out of reach or can't commit.
// agent/self needs that lock, and agent/members does not, so the list stands in
// for an answer that is overdue.
func (c *Client) SelfOrPartial(ctx context.Context) (cluster.Self, error) {
	asking, stop := context.WithCancel(ctx)
	var standIn cluster.Self
	var working sync.WaitGroup
	working.Go(func() {
		patience := selfPatience(ctx)
		if !cluster.Sleep(asking, patience) || patience < oneHold && c.leaderCommits(asking) {
			return // it has answered, or may be merely slow
		}
		standIn = c.selfFromMembers(asking)
		if standIn.Partial {
			stop()
		}
	})
	self, err := c.Self(asking)
	stop()
	working.Wait()
	if err != nil && standIn.Partial {
		return standIn, nil
	}
	return self, err
}

// oneHold outlasts one hold of that lock.
const oneHold = 8 * time.Second

// selfPatience outwaits one hold of the lock where there is time for that, and
// otherwise leaves most of the time for the rest of a verdict. A deadline that
// is close does not make a prompt answer overdue.
func selfPatience(ctx context.Context) time.Duration {
	const prompt = 500 * time.Millisecond
	if deadline, has := ctx.Deadline(); has && time.Until(deadline) < oneHold+time.Second {
		return max(time.Until(deadline)/3, prompt)
	}
	return oneHold
}

func (c *Client) leaderCommits(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	raft, _ := c.Raft(ctx)
	return raft.Leader.IsValid() && c.ReadConsistently(ctx) == nil
}

// selfFromMembers gives a Partial account, or the zero value if the agent's list does not show which member it is.
func (c *Client) selfFromMembers(ctx context.Context) cluster.Self {
	members, _ := c.Members(ctx, cluster.LAN)
	own := c.mayBeAgent(members)
	if len(own) != 1 {
		return cluster.Self{}
	}

	self := cluster.Self{Member: own[0], Partial: true, ACLs: true}
	self.Version, _, _ = strings.Cut(self.Build, ":")
	self.LAN = cluster.Gossip{Advertise: self.Addr, Members: len(members)}
	for _, m := range members {
		switch m.Status {
		case cluster.StatusFailed:
			self.LAN.Failed++
		case cluster.StatusLeft:
			self.LAN.Left++
		default:
		}
	}
	if self.WANPort != 0 {
		self.WAN.Advertise = netip.AddrPortFrom(self.Addr.Addr(), self.WANPort)
	}
	return self
}

// mayBeAgent picks the members on the host of the API.
func (c *Client) mayBeAgent(members []cluster.Member) []cluster.Member {
	host := c.base.Hostname()
	ip, _ := netip.ParseAddr(host)
	matches := func(addr netip.Addr) bool { return addr == ip.Unmap() }
	if host == "localhost" || host == defaultHost || ip == netip.IPv6Loopback() || ip.IsUnspecified() {
		local := hostnet.Addrs()
		matches = func(addr netip.Addr) bool { return addr.IsLoopback() || slices.Contains(local, addr) }
	}
	return cluster.MembersWhere(members, func(m *cluster.Member) bool {
		return m.Status != cluster.StatusFailed && m.Addr.IsValid() && matches(m.Addr.Addr())
	})
}
