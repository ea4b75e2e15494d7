package round

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/report"
)

// observe sets looks going, and returns when there is something new to decide on.
func (r *round) observe(ctx context.Context, d rule.Decision) {
	if len(d.Look) == 0 {
		targets.Await[gossip.Event](ctx, r.targets, d.Patience, nil)
		return
	}
	if r.gatherer == nil {
		access := r.access(ctx)
		r.gatherer = r.prober().NewGatherer(ctx, r.targets, access)
	}
	next := r.gatherer.NextInTurn
	if d.LookAll {
		next = r.gatherer.Next
	}
	// Deciding costs as much as there are addresses, so a run of dead ones is taken in as one piece of news.
	deadline := time.Now().Add(d.Patience)
	for wanted, news := d.Look, false; len(wanted) > 0 && !news; {
		looks := next(ctx, wanted, time.Until(deadline))
		for _, look := range looks {
			r.record(look)
			// Looks end near the front of the list, so this keeps its order at little cost.
			if at := slices.Index(wanted, look.Addr); at >= 0 {
				copy(wanted[1:], wanted[:at])
				wanted = wanted[1:]
			}
			news = news || look.Outcome != cluster.LookUnreached
		}
		r.pace.Connected = r.gatherer.Connected()
		news = news || len(looks) == 0 || cluster.Expired(ctx) || len(r.pace.Connected) > 0
	}
}

func (r *round) record(look cluster.Look) {
	r.facts.Record(look)
	if look.Outcome != cluster.LookUnreached {
		r.run.lastHeard, r.pace.LookedAt[look.Addr] = time.Now(), time.Since(r.began)
	}
	if (look.Outcome == cluster.LookRead || look.Outcome == cluster.LookKeyless) && r.firstPoolRead.IsZero() {
		r.firstPoolRead = time.Now()
	}
}

func (r *round) prober() *observe.Prober {
	return &observe.Prober{Network: r.config.Network, Keys: r.keys.List}
}

// access has looks speak as the agent would, and finds the keys for that.
func (r *round) access(ctx context.Context) gossip.Access {
	r.findKeys(ctx)
	own := r.facts.Self.In(r.config.Pool)
	return gossip.Access{
		Pool: r.config.Pool, SendsClear: own.SendsClear,
		Encrypted: own.Encrypted || r.facts.Self.Partial, // as it may be
		ReadTime:  r.facts.Memory.LookTime,
	}
}

func (r *round) findKeys(ctx context.Context) {
	self := r.facts.Self
	if self == nil {
		return
	}
	if self.In(r.config.Pool).Encrypted {
		r.keys = gossip.KeySearch{
			File: r.config.GossipKeyFile, Profile: &r.config.Profile, Self: self, Pool: r.config.Pool,
		}.Find(ctx)
	}
	r.facts.HasAgentsKeys = !self.Partial && r.keys.AreOwn()
}

func (r *round) stopLooking() {
	if r.gatherer != nil {
		r.gatherer.Close()
		r.gatherer, r.pace.Connected = nil, nil
	}
}

// askServers asks servers on their RPC port.
func (r *round) askServers(ctx context.Context, servers []cluster.Member) *report.Error {
	return cluster.Catch(func() {
		answers := observe.AskPromptly(ctx, servers, r.askServer)
		if cluster.Expired(ctx) {
			return // the failures would say nothing of the servers
		}
		for _, answer := range answers {
			r.facts.Asked[cluster.RPCAddr(&answer.Server)] = answer
		}
	})
}

func (r *round) askServer(ctx context.Context, server cluster.Member) cluster.ServerAnswer {
	ctx, cancel := context.WithTimeout(ctx, observe.StatusLimit)
	defer cancel()
	return r.config.Network.AskServer(ctx, cluster.ServerQuery{
		Server: server, Access: r.config.Profile.RPC, Insist: true,
		// Its pool could not be read, or its leader may have this server as a peer that gossip has forgotten.
		WantIDs: server.ID == "" || len(r.facts.Self.RaftPeers) > 0,
	})
}

func (r *round) readCatalog(ctx context.Context) {
	answer := &rule.CatalogAnswer{Outcome: rule.CatalogDenied}
	r.facts.Catalog = answer
	ctx, cancel := context.WithTimeout(ctx, observe.StatusLimit)
	defer cancel()
	switch node, err := r.config.Agent.CatalogNode(ctx, r.facts.Self.Name); {
	case err == nil:
		answer.CatalogNode, answer.Outcome = node, rule.CatalogRead
		answer.GossipClosed = node.Alive && r.gossipHasShutDown(ctx)
	case !consulapi.IsDenial(err):
		answer.Outcome = rule.CatalogFailed
	}
}

// gossipHasShutDown finds an agent that has lost a name conflict, which its API does not tell.
func (r *round) gossipHasShutDown(ctx context.Context) bool {
	own := r.facts.Self.LAN
	addr := own.Bind
	if addr.Addr().IsUnspecified() && slices.Contains(r.facts.LocalIPs, own.Advertise.Addr()) {
		addr = netip.AddrPortFrom(own.Advertise.Addr(), addr.Port())
	}
	if own.QueryClock <= 1 || !addr.IsValid() || addr.Addr().IsUnspecified() {
		return false
	}
	const nearby = 50 * time.Millisecond // a closed port on this host says so at once
	err := tryConnect(ctx, r.config.Network, addr, nearby)
	return err != nil && report.AsFailure(err, report.CodeNoAnswer).Reason == report.CodeConnectionRefused
}

// recheckLeader asks for the leader again where it is in doubt. The catalog may
// have come from this cluster, and the leader from a stranger at a dead server's IP.
func (r *round) recheckLeader(ctx context.Context) *report.Error {
	wasUnlisted := !r.run.unlistedSince.IsZero()
	if !r.facts.Catalog.Alive || !wasUnlisted && !r.facts.LeaderInDoubt() {
		return nil
	}
	if raft, err := observe.ReadRaft(ctx, r.config.Agent); err != nil || raft.Leader == r.facts.Raft.Leader {
		return nil
	}
	return r.readAgain(ctx)
}

// forgetAnswers drops what servers said. Those that said nothing are not waited for again.
func (r *round) forgetAnswers() {
	maps.DeleteFunc(r.facts.Asked, func(_ netip.AddrPort, answer cluster.ServerAnswer) bool {
		return answer.Outcome == cluster.RPCAnswered
	})
}

// forgetListing waits a moment, and has the rule seek the cluster's view afresh.
func (r *round) forgetListing(ctx context.Context, d rule.Decision) {
	if d.Listing.Membership != rule.MembershipUnknown {
		r.facts.Doubt = d.Listing
	}
	if !cluster.Sleep(ctx, d.Patience) {
		return
	}
	if c := r.facts.Catalog; c != nil && c.Outcome == rule.CatalogRead {
		r.facts.Catalog = nil
	}
	if d.Listing.ByLook {
		delete(r.facts.Seen, d.Listing.Witness)
	}
}
