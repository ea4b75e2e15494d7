package round

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

// Between rounds, closed gossip ports are dialled, so that a server which comes
// up is joined at once. That costs the agent, DNS and the servers no request.
const (
	redialInterval = 300 * time.Millisecond
	maxRedials     = 8           // addresses at a time
	redialPatience = time.Minute // of an outage; after that the backoff alone sets the pace
)

// closedPorts gives the addresses of a failed round at which nothing listened.
func closedPorts(result report.Report) []netip.AddrPort {
	var closed []netip.AddrPort
	for _, target := range result.Targets {
		for _, a := range target.Addresses {
			unanswered := a.Reason == report.CodeConnectionRefused || a.Reason == report.CodeNoAnswer
			if a.State == report.StateUnreachable && unanswered {
				closed = append(closed, a.Address)
			}
		}
	}
	return closed
}

// redial returns a channel that closes when an address that was closed in the
// last round accepts a connection. The caller must stop it.
func (r *run) redial(ctx context.Context, last report.Report) (opened <-chan struct{}, stop func()) {
	closed := closedPorts(last)
	if last.Joined || len(closed) == 0 || time.Since(r.lastJoined) > redialPatience {
		return nil, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	network, random := r.joiner.config.Network, r.joiner.random
	random.Shuffle(len(closed), func(i, j int) { closed[i], closed[j] = closed[j], closed[i] })
	var dialling sync.WaitGroup
	for _, addr := range closed[:min(len(closed), maxRedials)] {
		pause := jitter(redialInterval, random)
		dialling.Go(func() {
			defer cancel()
			_ = cluster.Catch(func() { // the next round meets the same bug, and reports it
				for cluster.Sleep(ctx, pause) {
					if tryConnect(ctx, network, addr, redialInterval) == nil {
						return
					}
				}
			})
		})
	}
	return ctx.Done(), func() {
		cancel()
		dialling.Wait()
	}
}

// tryConnect opens a connection to a gossip port, and closes it again.
func tryConnect(ctx context.Context, network observe.Network, addr netip.AddrPort, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	link, err := network.Dial(ctx, netip.Addr{}, addr)
	if err == nil {
		_ = link.Close()
	}
	return err
}

// rest waits between rounds, and reports whether wake cut that short.
func (r *run) rest(ctx context.Context, wait time.Duration, last report.Report, wake <-chan struct{}) (woken bool) {
	opened, stop := r.redial(ctx, last)
	defer stop()
	var answered <-chan struct{}
	if !last.Ready && slices.ContainsFunc(last.Targets, func(t report.TargetReport) bool { return t.Error != "" }) {
		answered = r.lookups.Ended() // a slow one, which the round did not wait for
	}
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-opened:
	case <-answered:
	case <-ctx.Done():
	case <-wake:
		return true
	}
	return false
}
