package checks

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/internal/wording"
	"github.com/consul-join/consul-join/join/report"
)

// ownPortLimit is for the agent's own gossip port, which is on this host as a rule.
const ownPortLimit = time.Second

const whoUnknown = "the agent did not answer /v1/agent/self"

// identity is who the agent is, and how far it answers.
type identity struct {
	// self comes from the agent's files where apiFailure is set, and may then be all but empty.
	self       cluster.Self
	apiFailure *report.Error // why the agent did not say who it is
	unfit      *report.Error // it answers, but has no part in the pool
	busy       bool          // it was too slow to say who it is, but answers otherwise
	stopped    bool          // it listens neither on its API nor on its gossip port
	// elsewhere is set where this host is not the agent's, so that a path which fails from here proves nothing.
	elsewhere bool

	tokenKind  tokenKind // as far as reading self has shown it
	keySource  string
	keysAreOwn bool // the prober has the agent's gossip keys for certain
}

// identify learns who the agent is, from its API or else from its files.
func (e *examination) identify(ctx context.Context) {
	self, failure := e.readSelf(ctx)
	if failure != nil {
		self = observe.SelfFromFiles(ctx, &e.Profile)
	}
	e.self, e.apiFailure = *self, failure
	switch {
	case failure != nil:
	case !self.Alive():
		e.unfit = wording.AgentLeft(self)
	case !e.gossip().Advertise.IsValid():
		e.unfit = wording.WANUnavailable(self)
	}

	if bind := e.gossip().Bind.Addr(); e.prober.HostHas(bind) {
		e.prober.From = bind
	} else {
		e.elsewhere = failure == nil && bind.IsValid() && !bind.IsUnspecified()
	}
	e.findKeys(ctx)
	// The files may be missing or only a part, and a guess about TLS would blame a healthy node.
	if rpc, own := &e.prober.RPC, e.self.Runtime.TLS; own != nil && rpc.CAFile+rpc.CAPath == "" {
		rpc.Known = !own.HasCA && !own.VerifyOutgoing && !own.Auto
	}
	switch {
	case failure == nil:
	case consulapi.NothingListens(failure):
		e.explainClosedAPI(ctx)
	case consulapi.TimedOut(failure):
		e.readMembersOfBusyAgent(ctx)
	}
}

// apiAnswers counts a denial, as the status API and the gossip port need no token.
func (e *examination) apiAnswers() bool {
	return e.apiFailure == nil || e.apiFailure.Reason == report.CodeAccessDenied
}

// readSelf falls back on the agent's own token, since it only reads.
func (e *examination) readSelf(ctx context.Context) (*cluster.Self, *report.Error) {
	ctx, cancel := context.WithTimeout(ctx, observe.Limit)
	defer cancel()
	token, _ := e.Agent.Token()
	asAgent := e.Agent.AsAgent()
	// Without a token, a first try would only put a denial into the agent's log.
	if token == "" && asAgent != nil {
		e.Agent, asAgent = asAgent, nil
	}
	self, failure := observe.ReadSelf(ctx, e.Agent.Self)
	if failure != nil && failure.Reason == report.CodeAccessDenied && asAgent != nil {
		self, _ = observe.ReadSelf(ctx, asAgent.Self)
		if self != nil {
			e.Agent, e.tokenKind = asAgent, tokenDenied
			return self, nil
		}
	}
	if self != nil && self.ACLs && token == "" {
		e.tokenKind = tokenNone
	}
	return self, failure
}

func (e *examination) findKeys(ctx context.Context) {
	var running *cluster.Self
	if e.apiFailure == nil {
		running = &e.self
	}
	if running != nil && !e.gossip().Encrypted {
		e.keysAreOwn = true
		return
	}
	keys := e.keySearch(running).Find(ctx) // the joiner has checked the file
	e.prober.Keys, e.keySource = keys.List, keys.Source()
	// Unlike a preflight, a diagnosis stops nothing, so it goes by the files even where a flag may override them.
	filesWillDo := keys.AreOwn() || keys.Doubt == gossip.DoubtFlags || keys.Doubt == gossip.DoubtPartWay
	e.keysAreOwn = e.Profile.Known() && filesWillDo && keys.File == ""
	if len(keys.List) == 0 && !e.keysAreOwn {
		need := "the gossip key is needed;"
		if running == nil {
			need = "whether gossip is encrypted is not known; if it is,"
		}
		e.prober.Keyless = need + " pass the GossipKeyFile option, or run as a user that can read the agent's keyring"
	}
}

// isOnThisHost does not need all of the files, since one that can't be read may be just why the agent does not start.
func (e *examination) isOnThisHost() bool {
	return !e.elsewhere && (e.Profile.Known() || e.Profile.Source != agent.Nowhere)
}

// ownGossipPort is where this host reaches the agent's gossip. It is invalid where that is not known.
func (e *examination) ownGossipPort() netip.AddrPort {
	own := e.gossip()
	advertised := own.Advertise.IsValid() && !own.Advertise.Addr().IsUnspecified()
	switch {
	case e.prober.From.IsValid():
		return own.Bind
	case advertised && (e.apiFailure == nil || e.prober.HostHas(own.Advertise.Addr())):
		return own.Advertise
	}
	return netip.AddrPort{}
}

func (e *examination) explainClosedAPI(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, ownPortLimit)
	defer cancel()
	port := e.ownGossipPort()
	e.stopped = !port.IsValid() || !e.isThisAgent(e.prober.Look(ctx, port))
	if !e.stopped {
		e.apiFailure.Message += "; its gossip port " + port.String() + " is open, so the agent is running"
		e.apiFailure.Hint = "give the address of the agent's HTTP API with the Address option; if that is right, " +
			"the agent is still starting, and its log says what it waits for"
	}
}

// isThisAgent tells the agent from whatever else may have taken its gossip port.
func (e *examination) isThisAgent(look cluster.Look) bool {
	if look.Outcome == cluster.LookRead {
		entry := judge.Summarize(look, &e.self, e.Pool).OwnEntry
		// A client that waits for its certificate has this port open too, but is alone.
		return (e.self.Name == "" || entry != nil) && (!e.prober.RPC.AutoTLS || len(look.Members) > 1)
	}
	return look.Outcome == cluster.LookKeyless && !e.prober.RPC.AutoTLS
}

// readMembersOfBusyAgent tells a busy agent from a frozen one. While it waits for a
// leader to write a service to, an agent does not say who it is, and answers all else.
func (e *examination) readMembersOfBusyAgent(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, ownPortLimit/2)
	defer cancel()
	members, failure := observe.ReadMembers(ctx, e.Agent, e.Pool)
	if failure != nil {
		return
	}
	// Whether ACLs hide any is not known, but they would hardly hide only some servers.
	partial := len(cluster.MembersWhere(members, (*cluster.Member).IsServer)) == 0
	e.busy, e.own = true, Cluster{Agent: e.self.Name, Members: members, Partial: partial}
}

// readOwnMembers reads the agent's member list. Its gossip port shows the members
// that ACLs hide, and whether the key at hand is the agent's.
func (e *examination) readOwnMembers(ctx context.Context) {
	if e.stopped || e.busy {
		return
	}
	e.own = Cluster{Agent: e.self.Name, Partial: e.apiAnswers(), EventClock: e.gossip().EventClock}
	if e.apiFailure == nil {
		briefly, cancel := context.WithTimeout(ctx, observe.Limit)
		defer cancel()
		e.own.Members, _ = observe.ReadMembers(briefly, e.Agent, e.Pool) // without a list, the pool is partial
		e.own.Partial = rule.NewMemberList(e.own.Members, &e.self, e.Pool).Filtered
	}
	port, hasKeysToTry := e.ownGossipPort(), len(e.prober.Keys) > 0 && e.apiFailure == nil
	if !port.IsValid() || !e.own.Partial && !hasKeysToTry {
		return
	}

	ctx, cancel := context.WithTimeout(ctx, ownPortLimit)
	defer cancel()
	look := e.prober.Look(ctx, port)
	switch look.Outcome {
	case cluster.LookOtherKey:
		e.prober.Keyless = "the agent's gossip key is not the one from " + cmp.Or(e.keySource, "its files") +
			"; pass its keyring with the GossipKeyFile option"
		e.keysAreOwn = false
	case cluster.LookRead:
		e.keysAreOwn = true
		if e.own.Partial {
			e.own.Members, e.own.Partial, e.own.EventClock = look.Members, false, look.EventClock
		}
	default:
	}
}
