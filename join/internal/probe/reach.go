package probe

import (
	"context"
	"fmt"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Reach probes one member over TCP and UDP.
func (p *Prober) Reach(ctx context.Context, member cluster.Member) cluster.Reach {
	r := cluster.Reach{Member: member}
	probes := []func(){func() { r.TCP, r.TCPCause = p.Connect(ctx, member.Addr) }}
	if p.Pinger != nil {
		probes = append(probes,
			func() { r.Small = p.Pinger.Ping(ctx, &member) },
			func() { r.Full = p.Pinger.PingFullSize(ctx, &member) })
	}
	cluster.Together(probes...)
	if r.Small == cluster.EchoLost && r.Full == cluster.EchoHeard {
		r.Small = cluster.EchoHeard
	}
	if r.TCP == cluster.EchoHeard && r.Small == cluster.EchoLost {
		// A frozen member, or one with another key, accepts connections too. UDP is to blame only if it answers on one.
		switch look := p.Look(ctx, member.Addr); {
		case look.Outcome == cluster.LookRead:
		case cluster.Expired(ctx):
			r.Small, r.Full = cluster.EchoUntried, cluster.EchoUntried
		default:
			r.TCP, r.TCPCause = cluster.EchoLost, fmt.Sprint("connected, but ", look.Failure.Message)
		}
	}
	return r
}
