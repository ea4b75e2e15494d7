package observe

import (
	"context"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

const (
	// lookAfter is how long a ping goes unanswered before the member is read over TCP too.
	lookAfter = 150 * time.Millisecond
	// refusedPatience is for the pings to a host that refuses TCP. A later one would reach an agent that has restarted.
	refusedPatience = 600 * time.Millisecond
)

// Reach probes one member over TCP and UDP, within one wait.
func (p *Prober) Reach(ctx context.Context, member cluster.Member) cluster.Reach {
	r := cluster.Reach{Member: member}
	pinging, stopPinging := context.WithCancel(ctx)
	defer stopPinging()
	looking, stopLooking := context.WithCancel(ctx)
	defer stopLooking()
	var refused bool
	var look cluster.Look
	probes := []func(){func() {
		began := time.Now()
		r.TCP, r.TCPCause, refused = p.Connect(ctx, member.Addr)
		switch {
		case p.Pinger == nil:
		case refused && cluster.Sleep(looking, refusedPatience):
			stopPinging()
		case r.TCP == cluster.EchoHeard && cluster.Sleep(looking, lookAfter-time.Since(began)):
			look = p.Look(ctx, member.Addr) // not cut off by a late ping, which the member would log
		}
	}}
	if p.Pinger != nil {
		probes = append(probes, func() { r.Full = p.Pinger.PingFullSize(pinging, &member) }, func() {
			r.Small = p.Pinger.Ping(pinging, &member)
			if r.Small == cluster.EchoHeard {
				stopLooking()
			}
		})
	}
	cluster.Together(probes...)
	if r.Full == cluster.EchoHeard {
		r.Small = cluster.EchoHeard
	}
	r.Stopped = refused && r.Small != cluster.EchoHeard
	// A frozen member, or one with another key, accepts connections too. UDP is to blame only if it answers on one.
	switch {
	case r.TCP != cluster.EchoHeard || r.Small != cluster.EchoLost:
	case cluster.Expired(ctx) && look.Members == nil:
		r.Small, r.Full = cluster.EchoUntried, cluster.EchoUntried
	case look.Failure != nil:
		r.TCP, r.TCPCause = cluster.EchoLost, "connected, but "+look.Failure.Message
	}
	return r
}
