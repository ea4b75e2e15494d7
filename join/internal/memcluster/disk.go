package memcluster

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/preflight"
)

// snapshot is Serf's file, for the LAN pool. It keeps a member as alive until the agent hears otherwise.
type snapshot struct {
	alive map[string]netip.AddrPort
	past  map[string]bool
}

// saveSnapshot brings the file up to date with the agent's list.
func (a *Agent) saveSnapshot() {
	if a.process != running && a.process != paused {
		return
	}
	for i, e := range a.lists[cluster.LAN] {
		if other := a.world.agents[i]; e.status != 0 && other.Name() != a.Name() {
			a.snapshot.past[other.Name()] = true
			if e.alive() {
				a.snapshot.alive[other.Name()] = other.LANAddr()
			} else {
				delete(a.snapshot.alive, other.Name())
			}
		}
	}
}

func newSnapshot() snapshot {
	return snapshot{alive: map[string]netip.AddrPort{}, past: map[string]bool{}}
}

func (s snapshot) dials() (members []cluster.Member) {
	for name, addr := range s.alive {
		members = append(members, cluster.Member{Name: name, Addr: addr})
	}
	slices.SortFunc(members, func(a, b cluster.Member) int {
		return cmp.Or(a.Addr.Compare(b.Addr), cmp.Compare(a.Name, b.Name))
	})
	return members
}

// beginRejoining puts the snapshot's addresses in the random order in which Serf tries them.
func (a *Agent) beginRejoining() {
	dials := a.snapshot.dials()
	first := int(a.world.draw(uint64(a.index)) >> 33)
	a.rejoining, a.rejoinsAt = nil, a.world.now
	for i := range dials {
		if addr := dials[(first+i)%len(dials)].Addr; addr != a.LANAddr() {
			a.rejoining = append(a.rejoining, addr)
		}
	}
}

// rejoin joins the first address in the snapshot that lets the agent in, whoever
// is there, and whatever the agent has joined meanwhile.
func (a *Agent) rejoin() {
	for len(a.rejoining) > 0 && a.process == running && a.world.reached(a.rejoinsAt) {
		to := a.route(a.rejoining[0])
		a.rejoining = a.rejoining[1:]
		if to.answer == silent || to.answer == stalls {
			a.rejoinsAt = a.world.now.Add(DeadAddressHold)
		} else if a.meet(to, cluster.LAN) == nil {
			a.rejoining = nil
		}
	}
}

// ReadSnapshot implements [observe.Network].
func (a *Agent) ReadSnapshot(context.Context, string, string, bool) ([]cluster.Member, error) {
	a.world.lock()
	defer a.world.unlock()
	a.saveSnapshot()
	return a.snapshot.dials(), nil
}

// ForgetMembers implements [observe.Network].
func (a *Agent) ForgetMembers(_ context.Context, _, _ string, names []string) error {
	a.world.lock()
	defer a.world.unlock()
	for _, name := range names {
		delete(a.snapshot.alive, name)
	}
	return nil
}

// SnapshotTerm implements [observe.Network]. These servers keep their whole log, and take no snapshot.
func (a *Agent) SnapshotTerm(context.Context, string) (uint64, error) { return 0, nil }

// ReadRaftLog implements [observe.Network].
func (a *Agent) ReadRaftLog(context.Context, string) (raft cluster.Raft, err error) {
	a.world.lock()
	defer a.world.unlock()
	for _, peer := range a.peers {
		raft.Peers, raft.PeerIDs = append(raft.Peers, peer.RPCAddr()), append(raft.PeerIDs, peer.config.NodeID)
	}
	return raft, nil
}

// PreflightConfig describes the agent to a preflight that has read its files.
func (a *Agent) PreflightConfig() preflight.Config {
	c := a.config
	return preflight.Config{Resolver: a.world, Profile: agent.Profile{
		Coverage: agent.Complete,
		Settings: agent.Settings{
			Name: c.Name, ID: c.NodeID, Datacenter: c.Datacenter, Bind: c.IP,
			Server: c.Server, ElectsItself: c.BootstrapExpect == 1,
			Gossip: agent.Gossip{Key: agent.Secret(c.GossipKey), NoKeyringFile: true},
		},
	}}
}
