package simulation

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/report"
)

// faults each book their own end.
var faults = []func(*fleet){
	(*fleet).stopOne,
	(*fleet).stopMany,
	(*fleet).replaceOne,
	(*fleet).replaceAll,
	(*fleet).reuseIP,
	(*fleet).partition,
	(*fleet).breakDNS,
	(*fleet).misleadDNS,
	(*fleet).misleadBalancer,
	(*fleet).blockPort,
	(*fleet).restrictToken,
	(*fleet).cloneClient,
	(*fleet).moveOne,
	(*fleet).cutPower,
	(*fleet).cutPowerAndReuseIP,
	(*fleet).stopNeighbours,
	(*fleet).markLeaving,
	(*fleet).pauseAndMislead,
	(*fleet).loseQuorumAndMislead,
	(*fleet).wipeOne,
	(*fleet).moveNextDoor,
	(*fleet).replaceAllButKeepData,
	(*fleet).rollWhileOneIsOff,
	(*fleet).addClient,
	(*fleet).loseQuorumWithAStaleSurvivor,
	(*fleet).returnAtNewIPs,
	(*fleet).restartThroughGate,
	(*fleet).restartBesideAFault,
}

func (f *fleet) later(do func()) {
	f.after(f.upTo(pick(f.dice, 3*time.Second, 15*time.Second, faultsLast)), do)
}

func (f *fleet) anyHost() *host { return pick(f.dice, f.hosts...) }

func (f *fleet) anyStop() func(*memcluster.Agent) {
	return pick(f.dice, (*memcluster.Agent).Crash, (*memcluster.Agent).PowerOff, (*memcluster.Agent).Pause, (*memcluster.Agent).Leave)
}

func (f *fleet) stopOne() { f.stop(f.anyHost(), f.anyStop()) }

func (f *fleet) stopMany() {
	how := f.anyStop()
	for _, h := range pick(f.dice, f.servers(), some(f.dice, f.hosts)) {
		f.stop(h, how)
	}
}

func (f *fleet) stop(h *host, how func(*memcluster.Agent)) {
	how(h.agent)
	f.later(func() { f.revive(h) })
}

func (f *fleet) retire(h *host) {
	if !slices.Contains(f.hosts, h) {
		return
	}
	pick(f.dice, (*memcluster.Agent).Crash, (*memcluster.Agent).PowerOff)(h.agent)
	f.forget(h)
}

func (f *fleet) forget(h *host) {
	f.retired.Store(h.agent, true)
	h.shutDown()
	f.hosts = slices.DeleteFunc(slices.Clone(f.hosts), func(other *host) bool { return other == h })
}

func (f *fleet) enlist(config memcluster.Config) {
	config.Unstarted = true
	f.adopt(f.world.Add(f.secure(config)))
}

func (f *fleet) adopt(agent *memcluster.Agent) {
	h := &host{agent: agent}
	f.hosts = append(f.hosts, h)
	f.equip(h)
	f.after(f.upTo(8*time.Second), func() { f.revive(h) })
}

func (f *fleet) replaceOne() {
	f.replace(pick(f.dice, f.servers()...))
	f.later(f.publish)
}

func (f *fleet) replaceAll() {
	for _, h := range f.servers() {
		f.replace(h)
	}
	f.later(f.publish)
}

// replace swaps a server for one without data, which may have its IP or its name.
func (f *fleet) replace(old *host) {
	f.retire(old)
	config := memcluster.Config{BootstrapExpect: f.size}
	if f.percent(25) {
		config.IP = old.agent.IP()
	}
	if f.percent(25) {
		config.Name = old.agent.Name()
	}
	f.enlist(config)
}

// reuseIP replaces a server, and gives its IP to a new server next door.
func (f *fleet) reuseIP() {
	if len(f.neighbours) == 0 {
		return
	}
	old := pick(f.dice, f.servers()...)
	f.retire(old)
	f.enlist(memcluster.Config{BootstrapExpect: f.size})
	f.after(f.upTo(10*time.Second), func() { f.addStranger(memcluster.Config{IP: old.agent.IP()}) })
}

// addStranger gives the cluster next door a server, with the IP or the node ID that config has.
func (f *fleet) addStranger(config memcluster.Config) {
	like := f.neighbours[0].Config()
	f.neighbours[0].Resume()
	f.neighbours[0].Start()
	stranger := f.world.Add(memcluster.Config{
		Name: fmt.Sprint("stranger", len(f.neighbours)+1), IP: config.IP, NodeID: config.NodeID,
		Server: true, Datacenter: like.Datacenter, GossipKey: like.GossipKey, RPC: like.RPC, ACLs: like.ACLs,
	})
	f.world.Connect(report.LAN, f.neighbours[0], stranger)
	f.neighbours = append(f.neighbours, stranger)
	f.later(f.publish)
}

// wipeOne deletes a server's raft directory, and starts it again with its node ID.
func (f *fleet) wipeOne() {
	if h := pick(f.dice, f.servers()...); !h.vetting {
		f.stop(h, (*memcluster.Agent).WipeRaft)
	}
}

// moveNextDoor replaces a server, and has a new server next door take its node ID. Then another home server
// restarts, while DNS names the cluster next door.
func (f *fleet) moveNextDoor() {
	if len(f.neighbours) == 0 {
		return
	}
	old := pick(f.dice, f.servers()...)
	f.retire(old)
	f.enlist(memcluster.Config{BootstrapExpect: f.size})
	f.publish()
	f.after(f.upTo(20*time.Second), func() {
		f.addStranger(memcluster.Config{NodeID: old.agent.Config().NodeID})
		f.stop(pick(f.dice, f.servers()...), (*memcluster.Agent).Crash)
		f.setName(memcluster.Record{IPs: memcluster.IPs(f.neighbours...)})
	})
}

// replaceAllButKeepData stops every server and replaces it. One of the old ones is started again, with its data.
func (f *fleet) replaceAllButKeepData() {
	servers := f.servers()
	kept := pick(f.dice, servers...)
	for _, h := range servers {
		if h != kept {
			f.replace(h)
		}
	}
	kept.agent.Crash()
	kept.unlisted = true
	f.enlist(memcluster.Config{BootstrapExpect: f.size})
	f.publish()
	f.after(10*time.Second+f.upTo(faultsLast), func() { f.revive(kept) })
}

// rollWhileOneIsOff replaces the servers one at a time, while a server or a client is off.
func (f *fleet) rollWhileOneIsOff() {
	off, wait := f.anyHost(), time.Duration(0)
	off.agent.PowerOff()
	for _, old := range f.servers() {
		if old == off {
			continue
		}
		f.after(wait, func() {
			f.enlist(memcluster.Config{BootstrapExpect: f.size})
			f.publish()
		})
		wait += f.upTo(12 * time.Second)
		f.after(wait, func() {
			f.retire(old)
			f.publish()
		})
	}
	f.after(wait+f.upTo(10*time.Second), func() { f.revive(off) })
}

func (f *fleet) addClient() { f.enlist(memcluster.Config{}) }

// moveOne brings a node back under its name at a new IP, as a pod returns.
func (f *fleet) moveOne() {
	f.move(f.anyHost())
	f.later(f.publish)
}

func (f *fleet) move(h *host) {
	f.forget(h)
	f.adopt(h.agent.Move())
}

// cutPower stops every server at once. They return one by one, at their IPs or at new ones.
func (f *fleet) cutPower() {
	servers, newIPs := f.servers(), f.percent(40)
	for _, h := range servers {
		if newIPs {
			f.move(h)
		} else {
			f.stop(h, (*memcluster.Agent).PowerOff)
		}
	}
	for _, h := range f.servers() {
		if h.keyless && h.agent.Config().RPC != memcluster.MutualTLSHidden {
			f.addStaleIP(h) // only its answer on RPC gives the stranger away
		}
	}
	f.later(f.publish)
}

// cutPowerAndReuseIP stops every host. One server's IP is a stranger's by the time that they return.
func (f *fleet) cutPowerAndReuseIP() {
	for _, h := range f.hosts {
		f.stop(h, (*memcluster.Agent).PowerOff)
	}
	if old := pick(f.dice, f.servers()...); len(f.neighbours) > 0 {
		f.move(old)
		f.addStranger(memcluster.Config{IP: old.agent.IP()})
	}
}

// addStaleIP restarts a watcher with a server next door among its targets.
func (f *fleet) addStaleIP(h *host) {
	if h.watcher == nil || len(f.neighbours) == 0 {
		return
	}
	h.shutDown()
	h.targets = append(slices.Clip(h.targets), f.neighbours[0].IP().String())
	f.log("%s has targets %s", h.agent, h.targets)
	f.startWatcher(h)
}

// stopNeighbours leaves the cluster next door without some or all of its servers.
func (f *fleet) stopNeighbours() {
	how := pick(f.dice, (*memcluster.Agent).Crash, (*memcluster.Agent).PowerOff, (*memcluster.Agent).Pause)
	for _, agent := range pick(f.dice, f.neighbours, some(f.dice, f.neighbours)) {
		if agent.Config().Server || f.percent(30) {
			how(agent)
			f.later(func() {
				agent.Resume()
				agent.Start()
			})
		}
	}
}

// pauseAndMislead has the clients' targets name the cluster next door while their own servers are frozen.
func (f *fleet) pauseAndMislead() {
	for _, h := range f.servers() {
		f.stop(h, (*memcluster.Agent).Pause)
	}
	f.setName(memcluster.Record{IPs: memcluster.IPs(f.neighbours...)})
}

// loseQuorumAndMislead leaves one server with a log. Its empty replacements meet it, and then a stranger.
func (f *fleet) loseQuorumAndMislead() {
	servers := f.servers()
	for i, h := range servers[1:] {
		f.retire(h)
		config := memcluster.Config{BootstrapExpect: f.size}
		if i == 0 {
			f.enlist(config)
		} else {
			f.after(faultsLast, func() {
				f.enlist(config)
				f.publish()
			})
		}
	}
	f.publish()
	f.after(f.upTo(20*time.Second), func() {
		f.setName(memcluster.Record{IPs: memcluster.IPs(slices.Concat(agentsOf(f.servers()), f.neighbours)...)})
	})
}

func (f *fleet) markLeaving() { f.anyHost().agent.MarkLeaving(pick(f.dice, f.servers()...).agent) }

func (f *fleet) partition() {
	f.world.Partition(agentsOf(some(f.dice, f.hosts))...)
	f.later(f.world.Heal)
}

func (f *fleet) setName(record memcluster.Record) {
	name := pick(f.dice, serversName, serversName, spareName)
	f.log("%s is now %+v", name, record)
	f.world.SetName(name, record)
	f.later(f.publish)
}

func (f *fleet) breakDNS() {
	ips := memcluster.IPs(agentsOf(f.servers())...)
	f.setName(pick(f.dice,
		memcluster.Record{Err: errors.New("SERVFAIL")},
		memcluster.Record{IPs: ips, Delay: f.upTo(12 * time.Second)},
		memcluster.Record{IPs: some(f.dice, ips), Partial: f.percent(50)},
	))
}

func (f *fleet) misleadDNS() {
	wrong := pick(f.dice, memcluster.IPs(f.neighbours...), memcluster.IPs(f.neighbours...), []netip.Addr{silentIP, stallIP})
	right := pick(f.dice, nil, some(f.dice, memcluster.IPs(agentsOf(f.hosts)...)))
	f.setName(memcluster.Record{IPs: slices.Concat(wrong, right), Delay: pick(f.dice, 0, f.upTo(3*time.Second))})
}

func (f *fleet) misleadBalancer() {
	backends := pick(f.dice, f.neighbours, agentsOf(some(f.dice, f.servers())))
	f.log("the load balancer now leads to %s", slices.Clone(backends))
	f.balance(backends)
	f.later(f.publish)
}

// blockPort breaks new connections to a gossip port, while gossip goes on.
func (f *fleet) blockPort() {
	addr := pick(f.dice, slices.Concat(agentsOf(f.servers()), f.neighbours)...).LANAddr()
	if f.percent(50) {
		f.log("%s stalls", addr)
		f.world.Stall(addr)
	} else {
		f.log("%s falls silent", addr)
		f.world.Silence(addr)
	}
	f.later(func() {
		f.log("%s answers again", addr)
		f.world.Clear(addr)
	})
}

func (f *fleet) restrictToken() {
	token, words := memcluster.NoToken, "no token"
	if f.percent(60) {
		token, words = memcluster.OwnNodeToken, "a token for their own node only"
	}
	agents := agentsOf(some(f.dice, f.hosts))
	f.log("%s have %s", agents, words)
	for _, agent := range agents {
		agent.SetToken(token)
	}
	f.later(func() {
		f.log("%s have the recovery token", agents)
		for _, agent := range agents {
			agent.SetToken(memcluster.RecoveryToken)
		}
	})
}

// cloneClient boots a copy of a host, with its name or its node ID.
func (f *fleet) cloneClient() {
	original := f.anyHost().agent.Config()
	f.enlist(pick(f.dice, memcluster.Config{Name: original.Name}, memcluster.Config{NodeID: original.NodeID}))
}
