package twins

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

type (
	agent  = consultest.Agent
	config = consultest.Config
)

const serversName = "servers.example.test"

// tuning has news of a member repeated more often, since an agent that is missed waits 30 s for an exchange of state,
// and has a failure noticed and a new server promoted sooner. Gossip keeps its default intervals, which hold on a busy
// machine.
const tuning = `
gossip_lan { retransmit_mult = 10, suspicion_mult = 3 }
autopilot { server_stabilization_time = "100ms" }
`

// site is the agents and the DNS server of one operation.
type site struct {
	ctx  context.Context
	twin Twin
	dns  *dnstest.Server
	cfg  config // of the agents that are still to be made

	all     []*agent
	servers []*agent // those that the name leads to
	members []*agent // those that must be in the cluster by the end of a step
	data    string   // what the cluster holds; empty while it is new

	doing    string
	steps    []Step
	cleanups []func()
}

// open prepares a site that has gossip encryption and mutual TLS.
func (s *site) open() {
	s.doing = "setting up"
	addr, err := consultest.UnusedAddr()
	must(err)
	s.dns, err = dnstest.StartAt(netip.AddrPortFrom(addr.Addr(), 53))
	must(err)
	s.cleanups = append(s.cleanups, s.dns.Close)

	dir, err := os.MkdirTemp("", "twins-")
	must(err)
	s.cleanups = append(s.cleanups, func() { _ = os.RemoveAll(dir) })
	resolvConf := filepath.Join(dir, "resolv.conf")
	must(os.WriteFile(resolvConf, fmt.Appendf(nil, "nameserver %s\n", addr.Addr()), 0o600))

	s.cfg = config{
		GossipKey: consultest.NewGossipKey(), CA: consultest.NewCA(), ACL: s.twin.ACLs,
		IDInDataDir: true, DefaultGossip: true, Extra: tuning, Under: inOwnNamespaces(resolvConf),
	}
	if s.twin.ConsulJoin == "" {
		s.cfg.RetryJoin = []string{serversName}
	} else {
		s.cfg.Under = append(s.cfg.Under, s.twin.ConsulJoin, "run", serversName, "--")
	}
	if s.twin.RetryInterval > 0 {
		s.cfg.Extra += fmt.Sprintf("retry_interval = %q\n", s.twin.RetryInterval)
	}
}

func (s *site) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

// logs is the end of each agent's log, in which consul-join's own lines are kept from further back.
func (s *site) logs() string {
	const tail = 8
	var text strings.Builder
	for _, a := range s.all {
		fmt.Fprintf(&text, "--- %s at %s\n", a.Name(), a.IP())
		lines := slices.Collect(strings.Lines(a.Log()))
		for i, line := range lines {
			if i >= len(lines)-tail || strings.Contains(line, "level=") {
				text.WriteString(line)
			}
		}
	}
	return text.String()
}

func (s *site) newAgent(name string, change func(*config)) *agent {
	cfg := s.cfg
	cfg.Name = name
	change(&cfg)
	a, err := consultest.Configure(cfg)
	must(err)
	s.all = append(s.all, a)
	s.cleanups = append(s.cleanups, func() { _ = a.Close() })
	return a
}

// newServer is a server that has never run. It hands out certificates if there is a CA.
func (s *site) newServer(name string, expect int) *agent {
	return s.newAgent(name, func(cfg *config) { cfg.BootstrapExpect, cfg.AutoEncrypt = expect, true })
}

// newServers are n servers that expect each other, named PREFIX1 and so on.
func (s *site) newServers(prefix string, n int) (servers []*agent) {
	for i := range n {
		servers = append(servers, s.newServer(fmt.Sprint(prefix, i+1), n))
	}
	return servers
}

// newClient is a client that has never run, with a certificate of its own if there is a CA.
func (s *site) newClient(name string) *agent { return s.newAgent(name, func(*config) {}) }

// newAutoClient is a client that has never run, with auto_encrypt if there is a CA. Start it only while there is a
// leader: after a failed request for a certificate, Consul 1.7 sleeps at random for up to 30 s.
func (s *site) newAutoClient(name string) *agent {
	return s.newAgent(name, func(cfg *config) { cfg.AutoEncrypt = true })
}

// publish has the name lead to these servers, at their present IPs.
func (s *site) publish(servers ...*agent) {
	s.servers = slices.Clone(servers)
	var ips []netip.Addr
	for _, server := range servers {
		ips = append(ips, server.IP())
	}
	s.dns.SetAddrs(serversName, ips...)
}

func (s *site) isServer(a *agent) bool { return slices.Contains(s.servers, a) }

// start starts the agents at once. They need not get in before the end of the next step.
func (s *site) start(agents ...*agent) {
	var starts errgroup.Group
	for _, a := range agents {
		starts.Go(func() error { return a.Start(s.ctx) })
	}
	must(starts.Wait())
	s.members = append(s.members, agents...)
}

// step does something, times how long the members then take to get in, and waits until the cluster works for each.
func (s *site) step(name string, do func()) {
	s.doing = name
	began := time.Now()
	do()
	must(consultest.Poll(s.ctx, s.checkAllListed))
	s.steps = append(s.steps, Step{Name: name, Took: time.Since(began)})
	s.waitWorking()
	s.doing = "after " + name
}

// getIn is a step that starts agents.
func (s *site) getIn(name string, agents ...*agent) { s.step(name, func() { s.start(agents...) }) }

// found starts a cluster whose steps are of no interest, since one operation times them for all.
func (s *site) found(servers []*agent, clients ...*agent) {
	s.publish(servers...)
	s.getIn("the first servers start", servers...)
	s.getIn("the first clients start", clients...)
	s.steps = nil
}

// excuse lets running agents stay outside the cluster, as plain Consul does once its retry_join has succeeded.
func (s *site) excuse(agents ...*agent) {
	s.members = slices.DeleteFunc(s.members, func(a *agent) bool { return slices.Contains(agents, a) })
}

// kill ends agents as a crash does.
func (s *site) kill(agents ...*agent) {
	for _, a := range agents {
		a.Kill()
	}
	s.excuse(agents...)
}

// waitSaved waits until each agent has its pool on disk. The cluster must work.
func (s *site) waitSaved(agents ...*agent) {
	for _, a := range agents {
		must(a.WaitSaved(s.ctx))
	}
}

// cutPower kills agents of a working cluster, which will remember it.
func (s *site) cutPower(agents ...*agent) {
	s.waitSaved(agents...)
	s.kill(agents...)
}

// leave has an agent leave gracefully, and exit. It first waits until the cluster can spare a server.
func (s *site) leave(a *agent) {
	must(consultest.Poll(s.ctx, s.checkAllVote))
	must(a.Stop(s.ctx))
	s.excuse(a)
}

// silence has a gossip address drop connections, as that of a host that is off does.
func (s *site) silence(addr netip.AddrPort) {
	hole, err := netfault.StartBlackHole(addr)
	must(err)
	s.cleanups = append(s.cleanups, hole.Close)
}
