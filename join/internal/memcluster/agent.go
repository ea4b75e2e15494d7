package memcluster

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/round"
	"github.com/consul-join/consul-join/join/report"
)

// Every agent has Consul's usual ports.
const (
	RPCPort = 8300
	LANPort = 8301
	WANPort = 8302
)

// Config describes an agent. The zero value is a running client of dc1.
type Config struct {
	Name       string     // by default node1, node2 and so on
	NodeID     string     // by default unique
	Datacenter string     // by default dc1
	IP         netip.Addr // by default the next in 10.0.0.0/16

	Server          bool
	BootstrapExpect int // implies Server
	// ReadReplica and NoWANPort change only its tags, and so are for a world that is still.
	ReadReplica, NoWANPort bool

	GossipKey string // base64, as in Consul's configuration
	RetryJoin []string
	ACLs      bool // they are enabled, so the recovery token can't read the catalog
	Token     Token
	RPC       RPCSecurity
	Unstarted bool // leave it to [Agent.Start]
}

// RPCSecurity is how a server guards its RPC port, and what a program beside an agent can show there.
type RPCSecurity int

// The kinds of RPC security.
const (
	PlainRPC RPCSecurity = iota
	MutualTLS
	// MutualTLSHidden is MutualTLS, where a program beside the agent can't read its TLS files.
	MutualTLSHidden
)

// Token is what callers of an agent's API present, where ACLs deny by default.
type Token int

// The tokens.
const (
	// RecoveryToken allows everything, as an agent without ACLs does.
	RecoveryToken Token = iota
	// NoToken allows only the status API, and an empty member list.
	NoToken
	// OwnNodeToken shows no member but the agent. Being an ordinary token, it
	// works only once the agent has reached a leader.
	OwnNodeToken
)

type process int

const (
	stopped process = iota // its host refuses connections
	running
	paused     // its host accepts connections, and nothing answers them
	poweredOff // its host is silent
)

// Agent is one Consul agent, on a host of its own.
type Agent struct {
	world  *World
	index  int
	config Config
	key    []byte
	own    [2]cluster.Member // by pool

	process    process
	resumed    chan struct{} // closed when a pause ends
	zone       int           // its side of a partition
	token      Token
	tokenKnown bool // an ordinary token has been resolved since the start
	counts     Counts
	states     [2]knownState

	lists      [2][]entry // by pool, then by the member's index
	busyUntil  [2]time.Time
	gossipEnds time.Time // set once it has lost a name conflict
	queries    uint64    // how often its pool has voted on a name conflict
	clock      eventClock
	snapshot   snapshot
	movedTo    *Agent // that has taken its data to another IP

	rejoining   []netip.AddrPort // the snapshot's addresses that Serf has yet to try
	rejoinsAt   time.Time        // when it tries the next
	metAServer  bool             // since its start
	stableSince time.Time        // of a peer that does not vote yet
	raftStore
}

// Add makes an agent, which is alone until something joins it.
func (w *World) Add(config Config) *Agent {
	key, err := base64.StdEncoding.DecodeString(config.GossipKey)
	if err != nil {
		panic("memcluster: the gossip key is not base64")
	}
	a := &Agent{world: w, key: key, token: config.Token, snapshot: newSnapshot()}
	w.change(func() {
		a.index = len(w.agents)
		a.configure(config)
		w.agents = append(w.agents, a)
		for _, each := range w.agents {
			for pool, list := range each.lists {
				each.lists[pool] = append(list, make([]entry, len(w.agents)-len(list))...)
			}
		}
		if !config.Unstarted {
			a.start()
		}
	})
	return a
}

func (a *Agent) configure(c Config) {
	number := a.index + 1
	c.Name = cmp.Or(c.Name, fmt.Sprint("node", number))
	c.NodeID = cmp.Or(c.NodeID, fmt.Sprint("id-", number))
	c.Datacenter = cmp.Or(c.Datacenter, "dc1")
	c.IP = cmp.Or(c.IP, netip.AddrFrom4([4]byte{10, 0, byte(number >> 8), byte(number)}))
	c.Server = c.Server || c.BootstrapExpect > 0
	a.config = c

	lan := cluster.Member{
		Name: c.Name, ID: c.NodeID, Datacenter: c.Datacenter, Addr: a.LANAddr(),
		Status: cluster.StatusAlive, Role: report.RoleClient,
	}
	if c.Server {
		lan.Role, lan.RPCPort, lan.UseTLS = report.RoleServer, RPCPort, c.RPC != PlainRPC
		lan.Bootstrap = c.BootstrapExpect == 1
		if !lan.Bootstrap {
			lan.Expect = c.BootstrapExpect
		}
		wan := lan
		wan.Name, wan.Addr = c.Name+"."+c.Datacenter, a.WANAddr()
		lan.ReadReplica, a.own[cluster.WAN] = c.ReadReplica, wan
		if !c.NoWANPort {
			lan.WANPort = WANPort
		}
	}
	a.own[cluster.LAN] = lan
}

// AddCluster makes n servers that are already joined and have a leader. No
// time passes. A Name in config becomes NAME1, NAME2 and so on.
func (w *World) AddCluster(n int, config Config) []*Agent {
	servers := make([]*Agent, n)
	for i := range servers {
		server := config
		server.BootstrapExpect = n
		if config.Name != "" {
			server.Name = fmt.Sprint(config.Name, i+1)
		}
		servers[i] = w.Add(server)
	}
	w.Connect(cluster.LAN, servers...)
	w.change(func() {
		servers[0].cluster.elect(servers[0])
		w.spread()
	})
	return servers
}

// Connect puts agents and their pools into one pool at once. It counts as no join.
func (w *World) Connect(pool cluster.Pool, agents ...*Agent) {
	w.change(func() {
		for _, a := range agents[1:] {
			a.exchange(agents[0], pool)
		}
		w.spread()
	})
}

// Name returns the node name.
func (a *Agent) Name() string { return a.config.Name }

// String returns the node name and the IP.
func (a *Agent) String() string { return a.config.Name + "@" + a.config.IP.String() }

// Config returns the agent's configuration, with the defaults filled in.
func (a *Agent) Config() Config { return a.config }

// IP returns the address of the agent's host.
func (a *Agent) IP() netip.Addr { return a.config.IP }

// LANAddr returns the LAN gossip address.
func (a *Agent) LANAddr() netip.AddrPort { return netip.AddrPortFrom(a.IP(), LANPort) }

// WANAddr returns the WAN gossip address, at which only a server listens.
func (a *Agent) WANAddr() netip.AddrPort { return netip.AddrPortFrom(a.IP(), WANPort) }

// RPCAddr returns the address that a server has as a Raft peer.
func (a *Agent) RPCAddr() netip.AddrPort { return netip.AddrPortFrom(a.IP(), RPCPort) }

// IPs returns the IP of each agent.
func IPs(agents ...*Agent) []netip.Addr {
	ips := make([]netip.Addr, len(agents))
	for i, a := range agents {
		ips[i] = a.IP()
	}
	return ips
}

// JoinConfig returns the configuration of a Joiner that runs beside the agent
// and knows its gossip key. It panics if a target does not parse.
func (a *Agent) JoinConfig(targets ...string) round.Config {
	parsed, err := discover.Parse(targets...)
	if err != nil {
		panic(err)
	}
	return round.Config{
		Agent: a, Network: a, Resolver: a.world, Targets: parsed,
		Profile: agent.Profile{Settings: agent.Settings{Gossip: agent.Gossip{Key: agent.Secret(a.config.GossipKey)}}},
		Random:  rand.NewPCG(a.world.options.Seed, uint64(a.index)),
	}
}
