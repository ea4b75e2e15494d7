package simulation

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/report"
)

const (
	// allowedDelay is how much later than plain Consul an agent may get in.
	allowedDelay = 2 * time.Second
	// callsInAStart bounds the calls that preflight and the first round make one after another. They take
	// about a millisecond in life, and up to 40 in a slow world.
	callsInAStart = 20
	// foundsItsOwn stands for the log that a server with bootstrap set makes at its start.
	foundsItsOwn = -1
)

// twin is what plain Consul would do, if it were started now with the host's targets in retry_join.
type twin struct {
	// getsIn is set if it would then be in one cluster, with no harm done.
	getsIn bool
	log    int // of that cluster
	// viaTargets is set if a target leads to another server of that cluster. Consul gets there after delay.
	viaTargets bool
	delay      time.Duration
	stalls     bool // an address that it dials accepts, and does not answer
}

func (f *fleet) twinOf(h *host) (t twin) {
	state, config := h.agent.State(report.LAN), h.agent.Config()
	own, dials := state.Pool, state.Rejoining
	if state.Stopped {
		own, dials = []*memcluster.Agent{h.agent}, f.snapshotDials(h)
	}
	dials = slices.Clone(dials)
	for _, target := range h.targets {
		addresses, lookUpTime := f.standsFor(target)
		dials = append(dials, addresses...)
		t.delay += lookUpTime
		for _, addr := range addresses {
			t.viaTargets = t.viaTargets || h.surelyLeadsToACluster(f.world, addr)
			if !t.viaTargets && f.world.HoldsUp(h.agent, addr) {
				t.delay += memcluster.DeadAddressHold
			}
		}
	}

	members := slices.Clone(own) // of the pool that all those joins would make
	for _, addr := range dials {
		t.stalls = t.stalls || f.world.Stalls(h.agent, addr)
		for _, there := range cluster.Where(h.agent.Behind(addr), h.canPairWith) {
			members = union(members, poolOf(there, report.LAN))
		}
	}
	present := logsOf(members)
	if config.BootstrapExpect == 1 && state.Cluster == 0 {
		present = append(present, foundsItsOwn)
	}
	logs := union(present, logsOf(f.linkedServers(members)))
	if len(present) == 1 && len(logs) == 1 && !clash(members, members) && !mayFoundARaft(members) {
		t.getsIn, t.log = true, logs[0]
	}
	return t
}

// standsFor gives the addresses of a target as they are now, and the time that DNS takes to say so.
func (f *fleet) standsFor(target string) (addresses []netip.AddrPort, lookUpTime time.Duration) {
	name, _, _ := strings.Cut(target, ":")
	record := f.world.Record(name)
	if ip, err := netip.ParseAddr(name); err == nil {
		record.IPs = []netip.Addr{ip}
	}
	if record.Delay > memcluster.LookupLimit {
		return nil, memcluster.LookupLimit
	}
	for _, ip := range record.IPs {
		addresses = append(addresses, netip.AddrPortFrom(ip, memcluster.LANPort))
	}
	return addresses, record.Delay
}

func (f *fleet) snapshotDials(h *host) (dials []netip.AddrPort) {
	snapshot, _ := h.agent.ReadSnapshot(f.ctx, "", "", false)
	for _, member := range snapshot {
		dials = append(dials, member.Addr)
	}
	return dials
}

// surelyLeadsToACluster reports whether every connection to an address ends in a pool where another server runs a log.
func (h *host) surelyLeadsToACluster(world *memcluster.World, addr netip.AddrPort) bool {
	behind := h.agent.Behind(addr)
	return len(behind) > 0 && !world.HoldsUp(h.agent, addr) &&
		!slices.ContainsFunc(behind, func(there *memcluster.Agent) bool {
			return !h.canPairWith(there) || !h.hasACluster(there)
		})
}

// hasACluster reports whether an agent's pool has a running server with a log, other than the host's own.
func (h *host) hasACluster(agent *memcluster.Agent) bool {
	return slices.ContainsFunc(serversInPool(agent), func(server *memcluster.Agent) bool {
		return server != h.agent && isRunning(server) && holdsOwnLog(server)
	})
}

// mayFoundARaft reports whether the servers without a log are enough to found a second Raft, if they meet first.
func mayFoundARaft(members []*memcluster.Agent) bool {
	empty := cluster.Where(members, func(a *memcluster.Agent) bool { return isServer(a) && !holdsOwnLog(a) })
	return slices.ContainsFunc(empty, func(a *memcluster.Agent) bool {
		expect := a.Config().BootstrapExpect
		return expect > 1 && expect <= len(empty)
	})
}

// attempt is one try at starting an agent through preflight.
type attempt struct {
	began  time.Time
	events int // that the fleet had played by then
	twin   twin
}

// stillStands reports whether the twin's way in is as it was when the attempt began.
func (f *fleet) stillStands(h *host, a attempt) bool {
	now := f.twinOf(h)
	isSame := now.getsIn && now.log == a.twin.log && now.viaTargets == a.twin.viaTargets
	return a.twin.getsIn && f.events == a.events && isSame
}

// judgeRefusal holds the twin property against a start that preflight has stopped.
func (f *fleet) judgeRefusal(h *host, a attempt, vetting *process) {
	why := vetting.clearance.Findings[0].Message
	if vetting.sawRemoved {
		why = "[beside a removed server] " + why
	}
	switch {
	case !f.stillStands(h, a):
	case f.hasLostAllPeers(h.agent):
		f.count(lostAllPeers)
	default:
		f.fail(neverWorse, "plain Consul would get %s into cluster %d, and preflight says: %s", h.agent, a.twin.log, why)
	}
}

// due is the latest time at which the agent may get in.
func (f *fleet) due(a attempt) time.Time {
	return a.began.Add(a.twin.delay + allowedDelay + callsInAStart*f.latency)
}

// countDelay shows how often a start that is not raced was held back for longer than the promise allows.
func (f *fleet) countDelay(a attempt) {
	if a.twin.getsIn && !a.twin.stalls && time.Now().After(f.due(a)) {
		f.count(heldBack)
	}
}

// race holds the twin property against an agent that has just started under run.
func (f *fleet) race(h *host, a attempt) {
	if !a.twin.getsIn || !a.twin.viaTargets {
		return
	}
	due := f.due(a)
	late := time.Now().After(due)
	f.meanwhile(func() { time.Sleep(time.Until(due)) }, func() {
		if !f.stillStands(h, a) || h.agent.State(report.LAN).Token != memcluster.RecoveryToken {
			return
		}
		f.count(racedTheTwin)
		switch {
		case h.hasACluster(h.agent) && !late:
		case a.twin.stalls:
			f.count(waitedForAStall)
		case f.hasLostAllPeers(h.agent):
			f.count(lostAllPeers)
		default:
			result, _ := h.watcher.latest()
			f.fail(neverWorse, "plain Consul would get %s into cluster %d in %s, but after %s its watcher says: %s",
				h.agent, a.twin.log, a.twin.delay, time.Since(a.began), result.Message)
		}
	})
}

// owedToTheTwin says that an agent is out where retry_join would have got it in by now, or else why it may be.
// retry_join is over once it has worked, so it does nothing for an agent that has met a server.
func (f *fleet) owedToTheTwin(h *host) (debt string, excuse tally) {
	state := h.agent.State(report.LAN)
	if !state.Running || state.MetAServer || h.policy.Pool != report.LAN {
		return "", ""
	}
	switch t := f.twinOf(h); {
	case !t.getsIn || !t.viaTargets:
		return "", ""
	case f.hasLostAllPeers(h.agent):
		return "", lostAllPeers
	case state.Cluster != 0 && h.keyless:
		return "", filesHidden
	default:
		result, _ := h.watcher.latest()
		return fmt.Sprintf("is not in cluster %d, as plain Consul would be. Its watcher says: %s", t.log, result.Message), ""
	}
}

// hasLostAllPeers reports whether none of a server's peers runs in its cluster, and no leader has it as a peer.
func (f *fleet) hasLostAllPeers(server *memcluster.Agent) bool {
	state := server.State(report.LAN)
	isLeftOut := state.Cluster != 0 && (state.Removed || !state.Led)
	return isLeftOut && !slices.ContainsFunc(state.Peers, func(peer *memcluster.Agent) bool {
		now := peer.Current()
		return now != server && isRunning(now) && now.State(report.LAN).Cluster == state.Cluster
	})
}
