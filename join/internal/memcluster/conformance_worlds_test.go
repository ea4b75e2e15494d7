package memcluster_test

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/internal/round"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

type memoryWorld struct {
	*memcluster.World
	agents map[string]*memcluster.Agent
	ips    map[string]netip.Addr
}

func newMemoryWorld() *memoryWorld {
	return &memoryWorld{World: memcluster.New(memcluster.Options{}), agents: map[string]*memcluster.Agent{}, ips: map[string]netip.Addr{}}
}

func (w *memoryWorld) rest() {
	for !w.Settled() {
		time.Sleep(time.Second)
	}
}

func (w *memoryWorld) add(label string, config memcluster.Config) {
	w.agents[label] = w.Add(config)
	w.ips[label] = w.agents[label].IP()
}

func (w *memoryWorld) addr(label string, port uint16) netip.AddrPort {
	return netip.AddrPortFrom(w.ips[label], port)
}

func (w *memoryWorld) joinConfig(label string, targets []string) round.Config {
	return w.agents[label].JoinConfig(targets...)
}

func (w *memoryWorld) addFaults(backend string) {
	for i, label := range []string{"balancer", "stall", "silence"} {
		w.ips[label] = netip.AddrFrom4([4]byte{192, 0, 2, byte(i + 1)})
	}
	w.Balance(w.addr("balancer", memcluster.LANPort), w.agents[backend].LANAddr())
	w.Stall(w.addr("stall", memcluster.LANPort))
	w.Silence(w.addr("silence", memcluster.LANPort))
}

func (w *memoryWorld) setToken(label string, token memcluster.Token, _ string) {
	w.agents[label].SetToken(token)
}

func (w *memoryWorld) crash(label string)   { w.agents[label].Crash() }
func (w *memoryWorld) restart(label string) { w.agents[label].Start() }
func (w *memoryWorld) pause(label string)   { w.agents[label].Pause() }
func (w *memoryWorld) resume(label string)  { w.agents[label].Resume() }
func (w *memoryWorld) leave(label string)   { w.agents[label].Leave() }

func (w *memoryWorld) wipeRaft(label string) { w.agents[label].WipeRaft() }

func (w *memoryWorld) markLeaving(label, member string) {
	w.agents[label].MarkLeaving(w.agents[member])
}

type realWorld struct {
	t        *testing.T
	agents   map[string]*consultest.TestAgent
	tokens   map[string]string
	keys     map[string]string
	faults   map[string]netip.AddrPort
	ca       *consultest.CA
	security map[string]memcluster.RPCSecurity
	client   *consulapi.Client // the latest
}

func newRealWorld(t *testing.T) *realWorld {
	w := &realWorld{t: t, agents: map[string]*consultest.TestAgent{}, tokens: map[string]string{}, keys: map[string]string{}, faults: map[string]netip.AddrPort{}}
	w.ca, w.security = consultest.NewCA(), map[string]memcluster.RPCSecurity{}
	t.Cleanup(w.closeClient)
	return w
}

func (w *realWorld) closeClient() {
	if w.client != nil {
		w.client.Close()
	}
}

func (w *realWorld) add(label string, c memcluster.Config) {
	var ca *consultest.CA
	if c.RPC != memcluster.PlainRPC {
		ca = w.ca
	}
	w.agents[label] = consultest.New(w.t, consultest.Config{
		Name: c.Name, NodeID: c.NodeID, Datacenter: c.Datacenter, Server: c.Server, BootstrapExpect: c.BootstrapExpect,
		GossipKey: c.GossipKey, HideKey: c.GossipKey != "", RetryJoin: c.RetryJoin, ACL: c.ACLs, CA: ca,
	})
	w.security[label], w.keys[label] = c.RPC, c.GossipKey
	if c.ACLs {
		w.tokens[label] = consultest.RecoveryToken
	}
}

func (w *realWorld) addr(label string, port uint16) netip.AddrPort {
	agent := w.agents[label]
	switch {
	case agent == nil:
		return w.faults[label]
	case port == memcluster.LANPort:
		return agent.LANAddr()
	case port == memcluster.WANPort:
		return agent.WANAddr()
	case port == memcluster.RPCPort:
		return agent.RPCAddr()
	}
	return netip.AddrPortFrom(agent.IP(), port)
}

func (w *realWorld) joinConfig(label string, targets []string) round.Config {
	client, err := consulapi.New(context.Background(),
		consulapi.Config{Address: w.agents[label].URL(), Token: w.tokens[label]})
	if err != nil {
		w.t.Fatal(err)
	}
	// An agent allows only so many connections, and a question may be asked often.
	w.closeClient()
	w.client = client
	parsed, err := discover.Parse(targets...)
	if err != nil {
		w.t.Fatal(err)
	}
	// As in memory, the key is known from the configuration only.
	config := round.Config{Agent: client, Targets: parsed}
	config.Profile.Gossip.Key = agent.Secret(w.keys[label])
	if files := w.agents[label].TLS(); w.security[label] == memcluster.MutualTLS {
		config.Profile.RPC.TLSFiles = agent.TLSFiles{CAFile: files.CA, CertFile: files.ServerCert, KeyFile: files.ServerKey}
		config.Profile.RPC.VerifyOutgoing = true
	}
	return config
}

func (w *realWorld) addFaults(backend string) {
	w.faults["balancer"] = netfault.Proxy(w.t, consultest.NewAddr(w.t), 0, w.agents[backend].LANAddr()).Addr()
	w.faults["stall"] = netfault.Stall(w.t, consultest.NewAddr(w.t)).Addr()
	w.faults["silence"] = netfault.BlackHole(w.t, consultest.NewAddr(w.t)).Addr()
}

func (w *realWorld) setToken(label string, token memcluster.Token, issuer string) {
	switch token {
	case memcluster.RecoveryToken:
		w.tokens[label] = consultest.RecoveryToken
	case memcluster.NoToken:
		w.tokens[label] = ""
	case memcluster.OwnNodeToken:
		w.tokens[label] = w.agents[issuer].NewToken(fmt.Sprintf(`agent %q { policy = "write" } node %[1]q { policy = "read" }`, label))
	}
}

func (w *realWorld) crash(label string)   { w.agents[label].Kill() }
func (w *realWorld) restart(label string) { w.agents[label].Start() }
func (w *realWorld) pause(label string)   { w.agents[label].Freeze() }
func (w *realWorld) resume(label string)  { w.agents[label].Thaw() }
func (w *realWorld) leave(label string)   { w.agents[label].Stop() }

func (w *realWorld) wipeRaft(label string) {
	w.crash(label)
	if err := os.RemoveAll(filepath.Join(w.agents[label].DataDir(), "raft")); err != nil {
		w.t.Fatal(err)
	}
}

func (w *realWorld) markLeaving(label, member string) { w.agents[label].MarkLeaving(w.agents[member]) }
