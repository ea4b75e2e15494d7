package judge_test

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/join/internal/memcluster"
)

const gossipKey = "aG9tZWhvbWVob21laG9tZQ=="

// world is the text of testdata, as agents in memory.
type world struct {
	nodes []*node
}

type node struct {
	label    string
	isServer bool
	settings map[string]string
	agent    *memcluster.Agent
	asPeer   *memcluster.Agent // at the address that Raft and the snapshots have for it
	state    memcluster.Arrangement
}

var knownSettings = strings.Fields(`log peers leader expect replica no-wan at was name id dc down paused
	had-leader left snapshot lost lists tls keyless no-node-id bind-all`)

func (n *node) has(setting string) bool {
	_, has := n.settings[setting]
	return has
}

func (w *world) node(t *testing.T, label string) *node {
	i := slices.IndexFunc(w.nodes, func(n *node) bool { return n.label == label })
	if i < 0 {
		t.Fatalf("there is no node %s", label)
	}
	return w.nodes[i]
}

func (w *world) labelsAt(addrs []netip.AddrPort) string {
	var labels []string
	for _, n := range w.nodes {
		if !n.has("down") && slices.Contains(addrs, n.agent.LANAddr()) {
			labels = append(labels, n.label)
		}
	}
	return cmp.Or(strings.Join(labels, " "), "what is down")
}

func build(t *testing.T, lines []string) *world {
	w := &world{}
	var pools [][]string
	for _, line := range lines {
		words := strings.Fields(line)
		switch words[0] {
		case "server", "client":
			w.declare(t, words)
		case "pool":
			pools = append(pools, words[1:])
		default:
			t.Fatalf("%q is no server, client, pool, question or answer", line)
		}
	}
	w.addAgents(t)
	for _, n := range w.nodes {
		w.relate(t, n)
	}
	for _, pool := range pools {
		hadLeader := slices.ContainsFunc(pool, func(label string) bool { return w.node(t, label).state.HadLeader })
		for _, label := range pool {
			n := w.node(t, label)
			n.state.HadLeader = hadLeader
			for _, other := range pool {
				n.state.Alive = append(n.state.Alive, w.node(t, other).agent)
			}
		}
	}
	for _, n := range w.nodes {
		if n.agent.Arrange(n.state); n.has("paused") {
			n.agent.Pause()
		}
	}
	return w
}

// declare reads a line such as "server a1,a2 log=A".
func (w *world) declare(t *testing.T, words []string) {
	for label := range strings.SplitSeq(words[1], ",") {
		n := &node{label: label, isServer: words[0] == "server", settings: map[string]string{}}
		for _, word := range words[2:] {
			key, value, _ := strings.Cut(word, "=")
			if n.settings[key] = value; !slices.Contains(knownSettings, key) {
				t.Fatalf("%s is none of %s", key, knownSettings)
			}
		}
		w.nodes = append(w.nodes, n)
	}
}

func (w *world) addAgents(t *testing.T) {
	agents := memcluster.New(memcluster.Options{Still: true})
	for _, n := range w.nodes {
		config := memcluster.Config{
			Name: cmp.Or(n.settings["name"], n.label), NodeID: "id-" + cmp.Or(n.settings["id"], n.label),
			Datacenter: n.settings["dc"], GossipKey: gossipKey, Unstarted: n.has("down"),
			ReadReplica: n.has("replica"), NoWANPort: n.has("no-wan"),
		}
		if n.isServer {
			config.BootstrapExpect, _ = strconv.Atoi(cmp.Or(n.settings["expect"], "3"))
		}
		if n.has("tls") {
			config.RPC = memcluster.MutualTLSHidden
		}
		if n.has("at") {
			config.IP = w.node(t, n.settings["at"]).asPeer.IP()
		}
		n.agent = agents.Add(config)
		if n.asPeer = n.agent; n.has("was") {
			config.IP, config.Unstarted = netip.Addr{}, true
			n.asPeer = agents.Add(config)
			n.asPeer.Arrange(memcluster.Arrangement{Moved: n.agent})
		}
	}
}

func (w *world) relate(t *testing.T, n *node) {
	named := func(setting string) (agents []*memcluster.Agent) {
		for _, label := range strings.FieldsFunc(n.settings[setting], func(r rune) bool { return r == ',' }) {
			agents = append(agents, w.node(t, label).asPeer)
		}
		return agents
	}
	n.state = memcluster.Arrangement{
		Alive: named("lists"), Failed: named("lost"), Snapshot: named("snapshot"), Peers: named("peers"),
		Log: n.settings["log"], Leads: n.has("leader"),
		HadLeader: n.has("had-leader") || (n.has("lost") || n.has("log")) && !n.has("left"),
	}
	for _, other := range w.nodes {
		if n.has("log") && !n.has("peers") && other.settings["log"] == n.settings["log"] {
			n.state.Peers = append(n.state.Peers, other.asPeer)
		}
	}
}
