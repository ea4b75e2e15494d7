package inspect

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/round"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/report"
)

// gatherer turns addresses into pools, with their servers' own words, for doctor, survey and preflight.
type gatherer struct {
	prober *probe.Prober
	facts  *diagnose.Survey
	pace   *pace

	lookups *targets.Lookups
	list    *targets.List
	looker  *gossip.Looker
	met     map[netip.AddrPort]bool
	wanted  []netip.AddrPort // to be looked at
	answers map[cluster.Member]cluster.ServerAnswer
}

// newGatherer starts the look-ups. The caller must close it.
func newGatherer(ctx context.Context, prober *probe.Prober, facts *diagnose.Survey, config *round.Config) *gatherer {
	g := &gatherer{
		prober: prober, facts: facts, pace: newPace(nil), lookups: targets.NewLookups(ctx),
		met: map[netip.AddrPort]bool{}, answers: map[cluster.Member]cluster.ServerAnswer{},
	}
	g.list = g.lookups.Begin(config.Resolver.Resolve, config.Targets, false)
	return g
}

func (g *gatherer) close() {
	if g.lookups.Close(); g.looker != nil {
		g.looker.Close()
	}
}

// startLooking completes access with the prober's way to dial, and its keys.
func (g *gatherer) startLooking(ctx context.Context, access gossip.Access) {
	access.Pool, access.Keys = g.facts.Kind, g.prober.Keys
	access.Dial = func(ctx context.Context, addr netip.AddrPort) (gossip.Conn, error) {
		return g.prober.Network.Dial(ctx, g.prober.From, addr)
	}
	g.looker = gossip.NewLooker(ctx, access)
}

func (g *gatherer) want(addr netip.AddrPort) {
	if !g.met[addr] {
		g.met[addr], g.wanted = true, append(g.wanted, addr)
		g.pace.count(0, 1)
	}
}

// await sets looks going, and gives those that end. A look-up that ends cuts it short.
func (g *gatherer) await(ctx context.Context, patience time.Duration) (looks []cluster.Look) {
	if turn := g.looker.Advance(g.wanted, true); turn > 0 {
		patience = min(patience, turn)
	}
	if event, happened := targets.Await(ctx, g.list, patience, g.looker.Events()); happened {
		looks = g.looker.Take(event)
	}
	for _, look := range looks {
		g.wanted = slices.DeleteFunc(g.wanted, func(addr netip.AddrPort) bool { return addr == look.Addr })
	}
	return looks
}

// unresolved lists the targets that gave no address.
func (g *gatherer) unresolved() (problems []diagnose.Problem) {
	for _, answer := range g.list.Answers {
		p := diagnose.Problem{Subject: answer.Target.String(), Reason: report.CodeUnresolved}
		if p.Detail = g.list.Problem(answer, true); p.Detail != "" && len(answer.Endpoints)+len(answer.Dropped) == 0 {
			problems = append(problems, p)
		}
	}
	return problems
}

// dropped lists the addresses outside --allow-cidr, if there are no others. Otherwise the filter does what it is for.
func (g *gatherer) dropped() (problems []diagnose.Problem) {
	for _, answer := range g.list.Answers {
		for _, endpoint := range answer.Dropped {
			if len(g.list.Addresses) == 0 {
				problems = append(problems, diagnose.Problem{
					Subject: g.list.AddrPort(endpoint).String(), Reason: report.CodeNotAllowed,
					Detail: "it is outside --allow-cidr",
				})
			}
		}
	}
	return problems
}

// askServers asks those alive servers that have yet to answer, and gives each pool its own answers.
func (g *gatherer) askServers(ctx context.Context) {
	var unasked []cluster.Member
	for _, pool := range g.facts.Pools {
		for _, server := range cluster.AliveServers(pool.Members) {
			if _, asked := g.answers[server]; !asked {
				unasked = append(unasked, server)
			}
		}
	}
	fresh := make([]cluster.ServerAnswer, len(unasked))
	g.pace.run(ctx, len(unasked), func(i int) { fresh[i] = g.prober.Ask(ctx, unasked[i]) })
	for i, server := range unasked {
		if fresh[i].Outcome == cluster.RPCUntried {
			fresh[i] = cluster.ServerAnswer{Server: server, Cause: "time ran out"}
		}
		g.answers[server] = fresh[i]
	}
	for _, pool := range g.facts.Pools {
		pool.Answers = nil
		for _, server := range cluster.AliveServers(pool.Members) {
			pool.Answers = append(pool.Answers, g.answers[server])
		}
	}
}

// addOwnRaft gives the judge the node IDs that a server's own agent has told, as check does.
func (g *gatherer) addOwnRaft(self *cluster.Self) {
	for _, pool := range g.facts.Pools {
		for i := range pool.Answers {
			if a := &pool.Answers[i]; a.Outcome == cluster.RPCAnswered && a.Server.ID == self.ID && a.Server.Addr == self.Addr {
				for _, peer := range self.RaftPeers {
					a.Raft.PeerIDs = append(a.Raft.PeerIDs, peer.ID)
				}
			}
		}
	}
}
