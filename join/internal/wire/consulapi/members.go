package consulapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

const (
	maxMembers = 200_000
	// valuesPerMember is more than a member has, with its fields and its tags.
	valuesPerMember = 32
)

var (
	errTooManyMembers = fmt.Errorf("its list is past the limit of %d members", maxMembers)
	errNotMembers     = errors.New("not a list of members")
)

// Members reads a pool's member list.
func (c *Client) Members(ctx context.Context, pool cluster.Pool) ([]cluster.Member, error) {
	var stream memberStream
	listed, err := c.consulOver(boundTransport{client: c, ctx: ctx, list: &stream}).Agent().Members(pool == cluster.WAN)
	if err := cmp.Or(err, stream.err); err != nil {
		return nil, c.explain(ctx, err)
	}
	if len(listed) > maxMembers {
		return nil, c.explain(ctx, errTooManyMembers)
	}
	members := make([]cluster.Member, len(listed))
	for i, m := range listed {
		if m == nil || m.Name == "" {
			return nil, c.explain(ctx, errNotMembers)
		}
		members[i] = memberOf(m)
	}
	return members, nil
}

func memberOf(m *api.AgentMember) cluster.Member {
	tags := cluster.Tags{
		Role: m.Tags["role"], Datacenter: m.Tags["dc"], ID: m.Tags["id"], Build: m.Tags["build"],
		Expect: m.Tags["expect"], Bootstrap: m.Tags["bootstrap"],
		RPCPort: m.Tags["port"], WANPort: m.Tags["wan_join_port"], UseTLS: m.Tags["use_tls"],
		ReadReplica: m.Tags["read_replica"], NonVoter: m.Tags["nonvoter"],
		Segment: m.Tags["segment"], Partition: m.Tags["ap"],
	}
	ip, _ := netip.ParseAddr(m.Addr) // an invalid address matches nothing
	return tags.Member(m.Name, netip.AddrPortFrom(ip.Unmap(), m.Port), cluster.Status(m.Status))
}

// memberStream refuses a list of too many values before it is decoded. A limit
// in bytes is not enough, since two bytes of JSON can become a whole member in memory.
type memberStream struct {
	io.ReadCloser
	values int
	err    error // kept, because consul/api ignores one that follows the end of the list
}

func (s *memberStream) Read(into []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.ReadCloser.Read(into)
	s.values += bytes.Count(into[:n], []byte(","))
	if s.values > maxMembers*valuesPerMember {
		n, err = 0, errTooManyMembers
	}
	if !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}
