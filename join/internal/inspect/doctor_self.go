package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/internal/textfile"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/internal/wording"
	"github.com/consul-join/consul-join/join/report"
)

const (
	defaultRejoinAgeMax = 7 * 24 * time.Hour
	// ownPortLimit is for the agent's own gossip port, which is on this host as a rule.
	ownPortLimit = time.Second
)

// identify learns who the agent is, from its API or else from its files.
func (e *examination) identify(ctx context.Context) {
	self, failure := e.readSelf(ctx)
	if e.facts.API = failure; failure != nil {
		self = probe.SelfFromFiles(ctx, e.config.Configured, e.node)
	}
	e.facts.Self = *self
	own := e.facts.Self.In(e.config.Pool)
	switch {
	case failure != nil:
	case !self.Alive():
		e.facts.Unfit = wording.AgentLeft(self)
	case !own.Advertise.IsValid():
		e.facts.Unfit = wording.WANUnavailable(self)
	}

	if bind := own.Bind.Addr(); e.prober.HostHas(bind) {
		e.prober.From = bind
	} else {
		e.elsewhere = failure == nil && bind.IsValid() && !bind.IsUnspecified()
	}
	if own.Encrypted || failure != nil {
		e.prober.Keys, e.keySource, _ = e.keys.Own(ctx, self, e.config.Pool) // New has checked the file
		if len(e.prober.Keys) == 0 && (own.Encrypted || e.node == nil || e.node.AutoConfig || !e.keyringIsVisible(ctx)) {
			e.prober.Keyless = "the gossip key is needed; pass --gossip-key-file, " +
				"or run as a user that can read the agent's keyring"
		}
	}
	e.facts.Targets.KeysAreOwn = failure == nil && !own.Encrypted || e.node != nil && e.config.GossipKeyFile == "" && e.keyringIsVisible(ctx)
	switch {
	case failure == nil:
	case consulapi.NothingListens(failure):
		e.explainClosedAPI(ctx)
	case consulapi.Limits(failure):
		e.facts.Limited = true
	case consulapi.TimedOut(failure):
		e.readPoolOfBusyAgent(ctx)
	}
}

// readPoolOfBusyAgent tells a busy agent from a frozen one. While it waits for a
// leader to write a service to, an agent does not say who it is, and answers all else.
func (e *examination) readPoolOfBusyAgent(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, ownPortLimit/2)
	defer cancel()
	if members, failure := probe.ReadMembers(ctx, e.config.Agent, e.config.Pool); failure == nil {
		// Whether ACLs hide any is not known, but they would hardly hide only some servers.
		partial := len(cluster.MembersWhere(members, (*cluster.Member).IsServer)) == 0
		e.facts.Busy, e.own = true, diagnose.Pool{Agent: e.facts.Self.Name, Members: members, Partial: partial}
	}
}

// readSelf falls back on the agent's own token, since it only reads.
func (e *examination) readSelf(ctx context.Context) (*cluster.Self, *report.Error) {
	ctx, cancel := context.WithTimeout(ctx, probe.Limit)
	defer cancel()
	var token string
	var asAgent *consulapi.Client
	if e.api != nil {
		token, _ = e.api.Token()
		asAgent = e.api.AsAgent()
	}
	// Without a token, a first try would only put a denial into the agent's log.
	if token == "" && asAgent != nil {
		e.api, e.config.Agent, asAgent = asAgent, asAgent, nil
	}
	self, failure := probe.ReadSelf(ctx, e.config.Agent.Self)
	if failure != nil && failure.Reason == report.CodeAccessDenied && asAgent != nil {
		if self, _ = probe.ReadSelf(ctx, asAgent.Self); self != nil {
			e.api, e.config.Agent, e.facts.Token = asAgent, asAgent, diagnose.TokenDenied
			return self, nil
		}
	}
	if self != nil && self.ACLs && e.api != nil && token == "" {
		e.facts.Token = diagnose.TokenNone
	}
	return self, failure
}

// keyringIsVisible reports whether a stored keyring, which overrides encrypt, would have been found.
func (e *examination) keyringIsVisible(ctx context.Context) bool {
	dir := cmp.Or(e.facts.Self.DataDir, e.config.Configured.DataDir)
	_, err := textfile.Read(ctx, probe.KeyringIn(dir), probe.MaxStateFileBytes)
	return dir != "" && (err == nil || errors.Is(err, fs.ErrNotExist))
}

// ownGossipPort is where this host reaches the agent's gossip. It is invalid where that is not known.
func (e *examination) ownGossipPort() netip.AddrPort {
	switch own := e.facts.Self.In(e.config.Pool); {
	case e.prober.From.IsValid():
		return own.Bind
	case own.Advertise.IsValid() && !own.Advertise.Addr().IsUnspecified() &&
		(e.facts.API == nil || e.prober.HostHas(own.Advertise.Addr())):
		return own.Advertise
	}
	return netip.AddrPort{}
}

func (e *examination) explainClosedAPI(ctx context.Context) {
	if port := e.ownGossipPort(); port.IsValid() {
		briefly, cancel := context.WithTimeout(ctx, ownPortLimit)
		defer cancel()
		if e.isThisAgent(e.prober.Look(briefly, port)) {
			e.facts.API.Message += "; its gossip port " + port.String() + " is open, so it runs"
			e.facts.API.Hint = "give the agent's API with --http-addr; if that is right, the agent is still starting, and its log says what it waits for"
			return
		}
	}
	stopped := &e.facts.Stopped
	stopped.Closed, stopped.AutoTLS = true, e.prober.RPC.AutoTLS && !e.keepsAutoConfig(ctx)
	if e.node == nil {
		return
	}
	stopped.NoServerNamed, stopped.RejoinAgeMax = e.node.NoServerNamed, cmp.Or(e.node.RejoinAgeMax, defaultRejoinAgeMax)
	var metadata struct {
		LastSeen int64 `json:"last_seen_unix"`
	}
	stored := probe.ReadStateFile(ctx, e.config.Configured.DataDir, "server_metadata.json")
	if json.Unmarshal([]byte(stored), &metadata) == nil && metadata.LastSeen > 0 {
		stopped.LastSeen = time.Unix(metadata.LastSeen, 0)
	}
}

// isThisAgent tells the agent from whatever else may have taken its gossip port.
func (e *examination) isThisAgent(look cluster.Look) bool {
	if look.Outcome == cluster.LookRead {
		entry := judge.See(look, &e.facts.Self, e.config.Pool).OwnEntry
		// A client that waits for its certificate has this port open too, but is alone.
		return (e.facts.Self.Name == "" || entry != nil) && (!e.prober.RPC.AutoTLS || len(look.Members) > 1)
	}
	return look.Outcome == cluster.LookKeyless && !e.prober.RPC.AutoTLS
}

// readOwnPool reads the agent's member list. Its gossip port shows the members
// that ACLs hide, and whether the key at hand is the agent's.
func (e *examination) readOwnPool(ctx context.Context) {
	if e.facts.Stopped.Closed || e.facts.Busy {
		return
	}
	self, pool := &e.facts.Self, e.config.Pool
	e.own = diagnose.Pool{Agent: self.Name, Partial: e.apiAnswers(), EventClock: self.In(pool).EventClock}
	if e.facts.API == nil {
		briefly, cancel := context.WithTimeout(ctx, probe.Limit)
		defer cancel()
		e.own.Members, _ = probe.ReadMembers(briefly, e.config.Agent, pool) // without a list, the pool is partial
		e.own.Partial = rule.NewMemberList(e.own.Members, self, pool).Filtered
	}
	port := e.ownGossipPort()
	if !port.IsValid() || !e.own.Partial && (len(e.prober.Keys) == 0 || e.facts.API != nil) {
		return
	}

	ctx, cancel := context.WithTimeout(ctx, ownPortLimit)
	defer cancel()
	switch look := e.prober.Look(ctx, port); look.Outcome {
	case cluster.LookOtherKey:
		e.prober.Keyless = "the agent's gossip key is not the one from " + cmp.Or(e.keySource, "its files") +
			"; pass its keyring with --gossip-key-file"
		e.facts.Targets.KeysAreOwn = false
	case cluster.LookRead:
		e.facts.Targets.KeysAreOwn = true
		if e.own.Partial {
			e.own.Members, e.own.Partial, e.own.EventClock = look.Members, false, look.EventClock
		}
	default:
	}
}
