package restart

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/await"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/report"
)

const hintSilentServer = "this agent does not answer, so consul-join can't tell whether it is safe to stop; " +
	"if it is stuck, check on another node that there is a leader, and restart it by hand"

// localAgent is this host's agent, as it runs now.
type localAgent struct {
	profile *agent.Profile
	// api sends the token that was given, and reader one that may read the agent.
	api, reader *consulapi.Client
	running     bool
	self        *cluster.Self // nil unless it said who it is
}

func (r *restart) connect(ctx context.Context, profile *agent.Profile) error {
	api, err := r.Connect(ctx, profile)
	if err != nil {
		return err
	}
	if r.agent != nil {
		r.agent.api.Close()
	}
	r.agent = &localAgent{profile: profile, api: api, reader: api}
	return nil
}

// meetAgent finds out whether the agent runs, and who it is. Only a server has to say.
func (r *restart) meetAgent(ctx context.Context) *report.Error {
	a := r.agent
	hasProcess := a.profile.Source == agent.Process
	isClient := a.profile.Known() && !a.profile.Server
	var denials observe.Denials
	reloadTokens := sync.OnceFunc(r.reloadTokens)
	for {
		err := a.readSelf(ctx)
		isDown := consulapi.IsDown(err)
		a.running = hasProcess || !isDown
		if err == nil || !a.running || isClient && (isDown || consulapi.IsDenial(err)) {
			return nil
		}
		failure := report.AsFailure(err, report.CodeAgentUnreachable)
		mayPass := failure.Reason == report.CodeAgentUnreachable
		if failure.Reason == report.CodeAccessDenied {
			reloadTokens()
			mayPass = denials.Add() > 0
		}
		if !mayPass {
			return failure
		}
		r.show("waiting for the agent to answer /v1/agent/self: " + failure.Message)
		if !cluster.Sleep(ctx, 5*pollPause) {
			return r.outOfTime(hintSilentServer)
		}
	}
}

// reloadTokens is for an agent that denies the recovery token in its own files, which must then be new. The
// old one is on no disk, but a reload has the agent take the new one. The files have been validated by now.
func (r *restart) reloadTokens() {
	profile := r.agent.profile
	if profile.Source != agent.Process || profile.Tokens.Recovery == "" {
		return
	}
	process, err := os.FindProcess(profile.PID)
	if err == nil && process.Signal(syscall.SIGHUP) == nil {
		r.warn("the agent did not know the recovery token in its files, so it was told to reload them")
	}
}

// readSelf chooses a token that may read the agent. The recovery token comes first, since it needs no leader.
func (a *localAgent) readSelf(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	tokens := a.api.Tokens(ctx)
	var self cluster.Self
	var err error
	a.reader, err = a.api.TryTokens([]string{tokens.Recovery, tokens.Given, tokens.Agent},
		func(api *consulapi.Client) (err error) {
			self, err = api.Self(ctx)
			return err
		})
	if err == nil {
		a.self = &self
	}
	return err
}

// tokensForServers leaves out the recovery token, which only its own agent knows.
func (a *localAgent) tokensForServers(ctx context.Context) []string {
	tokens := a.api.Tokens(ctx)
	return []string{tokens.Given, tokens.Agent}
}

func (a *localAgent) awaitConfig() await.Config {
	return await.Config{Agent: a.reader, Network: observe.Host{}, RPC: a.profile.RPC}
}

// hasPeersToWaitFor is false for a client, for the only voter, and for a server that is in no cluster yet.
func (a *localAgent) hasPeersToWaitFor() bool {
	isAnother := func(voter cluster.RaftPeer) bool { return voter.ID != a.self.ID }
	return a.self != nil && slices.ContainsFunc(a.self.Voters(), isAnother)
}

// watchForStop gives a way to ask whether this agent has stopped since. Where its process can't be
// seen, as in a container, its API is watched until it closes.
func (a *localAgent) watchForStop(ctx context.Context) (hasStopped func() bool, stopWatching func()) {
	switch {
	case !a.running:
		return func() bool { return true }, func() {}
	case a.profile.Source == agent.Process:
		return func() bool { return !a.profile.Runs() }, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var closed atomic.Bool
	var watching sync.WaitGroup
	watching.Go(func() {
		for !closed.Load() && cluster.Sleep(ctx, 10*time.Millisecond) {
			_, err := a.reader.Raft(ctx)
			closed.Store(consulapi.IsDown(err) || consulapi.IsBadGateway(err))
		}
	})
	return closed.Load, func() {
		cancel()
		watching.Wait()
	}
}
