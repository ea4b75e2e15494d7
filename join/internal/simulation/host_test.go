package simulation

import (
	"context"
	"net/netip"
	"testing/synctest"
	"time"

	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

// host is an agent, and the way that consul-join is used beside it: as a
// watcher, or by a script that runs one command after another.
type host struct {
	agent   *memcluster.Agent
	targets []string
	policy  policy.Policy
	keyless bool // consul-join can't find the agent's gossip key
	// vets is set where preflight runs before each start, and retryJoins where the targets are Consul's own too.
	vets, retryJoins bool
	// underRun is set where each start is followed at once by a new watcher, which has all the agent's files.
	underRun bool
	vetting  bool // preflight runs now
	unlisted bool // it is a server that has been replaced, so DNS no longer names it

	watcher *process // nil where a script runs
	cancel  context.CancelFunc
}

// shutDown stops consul-join, and lets it end before anything else happens.
func (h *host) shutDown() {
	h.cancel()
	synctest.Wait()
}

func (f *fleet) equip(h *host) {
	h.targets = f.anyTargets()
	h.keyless = f.key != "" && f.percent(35)
	h.policy = policy.Policy{AllowAlone: f.percent(8), AllowMerge: f.percent(3)}
	if f.percent(10) {
		h.policy.Follow = policy.FollowAny
	}
	h.vets, h.retryJoins = f.percent(50), f.percent(30)
	if f.percent(20) {
		h.policy.Require = pick(f.dice, policy.RequireAll, policy.RequireServer, 2)
	}
	federates := len(f.neighbours) > 0 && f.neighbours[0].Config().Datacenter != h.agent.Config().Datacenter
	if federates && h.agent.Config().Server && f.percent(40) {
		h.policy.Pool, h.targets = report.WAN, []string{neighbourName, serversName}[:1+f.IntN(2)]
	}
	h.vets = h.vets && h.policy.Pool == report.LAN
	f.log("%s has targets %s, %+v, keyless: %t, TLS files hidden: %t", h.agent, h.targets, h.policy, h.keyless,
		h.agent.Config().RPC == memcluster.MutualTLSHidden)

	if f.percent(65) {
		hasItsFiles := !h.keyless && (isClient(h.agent) || h.agent.Config().RPC != memcluster.MutualTLSHidden)
		h.underRun = h.vets && hasItsFiles && !h.retryJoins
		f.startWatcher(h)
		return
	}
	ctx, cancel := context.WithCancel(f.ctx)
	h.cancel = cancel
	d := f.fork()
	f.running.Go(func() { f.script(ctx, h, d) })
}

func (f *fleet) anyTargets() []string {
	var addresses []string
	port := pick(f.dice, "", ":8301")
	for _, h := range f.servers() {
		addresses = append(addresses, h.agent.IP().String()+port)
	}
	if len(addresses) == 0 {
		addresses = []string{serversName}
	}
	return pick(f.dice,
		[]string{serversName}, []string{serversName}, []string{serversName + ":8301"},
		[]string{serversName, spareName},
		[]string{serversName, neighbourName},
		[]string{serversName, silentIP.String(), stallIP.String()},
		[]string{balancer.String()},
		[]string{addresses[0], serversName},
		addresses,
	)
}

func (f *fleet) startWatcher(h *host) {
	f.runWatcher(h, f.newProcess(h, watch, f.fork()), f.upTo(time.Second))
}

func (f *fleet) runWatcher(h *host, p *process, delay time.Duration) {
	if h.watcher != nil {
		h.shutDown()
	}
	ctx, cancel := context.WithCancel(f.ctx)
	h.watcher = p
	h.cancel = func() {
		p.signal()
		cancel()
	}
	f.running.Go(func() {
		if pause(ctx, delay) {
			p.run(ctx)
		}
	})
}

// script runs commands until the faults stop. Each is a new process.
func (f *fleet) script(ctx context.Context, h *host, d dice) {
	run := func(p *process, timeout time.Duration) report.Report {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return p.run(ctx)
	}
	for pause(ctx, d.upTo(10*time.Second)) && time.Since(f.began) < faultsLast {
		if d.percent(15) {
			f.inspect(ctx, h, d)
			continue
		}
		name := pick(d, check, check, check, check, ensure, ensure, explain, wait, resolve)
		timeout := pick(d, 5*time.Second, 5*time.Second, d.upTo(2*time.Second), d.upTo(20*time.Second))
		if name == ensure {
			timeout = pick(d, timeout, time.Minute)
		}
		version := f.world.Version()
		first := f.newProcess(h, name, d)
		result := run(first, timeout)
		if name != check || ctx.Err() != nil {
			continue
		}

		// Puppet would run ensure only after a failed check. Property 2 is that it may anyway.
		p := f.newProcess(h, ensure, d)
		if result.Reason.ExitCode() == 0 {
			p.checkedAt, p.checked = version, first.named
		}
		run(p, pick(d, timeout, time.Minute))
	}
}

func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

func (h *host) gossipAddr(ip netip.Addr) netip.AddrPort {
	if h.policy.Pool == report.WAN {
		return netip.AddrPortFrom(ip, memcluster.WANPort)
	}
	return netip.AddrPortFrom(ip, memcluster.LANPort)
}
