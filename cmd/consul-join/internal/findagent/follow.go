package findagent

import (
	"cmp"
	"context"
	"slices"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
)

// Replaced reports whether an agent has started that takes the place of this one.
func (a *Agent) Replaced(ctx context.Context) bool {
	if a.request.Off || a.remote || a.Source == Program {
		return false
	}
	if before := now(); a.Source == Process && a.process.runs() {
		a.aliveAt.Store(before)
		return false
	}
	s := search{Request: a.successor(), trust: newTrust(ctx)}
	s.Thorough = false
	successor, _, _ := s.running(ctx)
	return successor != nil
}

// Edited reports whether the configuration or the stored tokens have changed since they were read.
func (a *Agent) Edited() bool {
	return a.fingerprint != consulconfig.Fingerprint(a.Paths) || a.Config.StoredTokens.Changed()
}

// Again finds this agent anew, after a restart too, and never one that ran beside it.
func (a *Agent) Again(ctx context.Context) (*Agent, error) {
	if a.Source != Process || a.Replaced(ctx) {
		return Find(ctx, a.successor())
	}
	s := &search{Request: a.request, trust: newTrust(ctx), seen: slices.Clone(a.beside)}
	same, err := s.read(ctx, &Agent{
		Source: Process, PID: a.PID, Unit: a.Unit, Binary: a.Binary, Args: a.Args, Dir: a.Dir, Owner: a.Owner,
		process: a.process,
	}, a.own)
	if err != nil {
		return nil, err
	}
	if same.API != a.API && !listens(ctx, cmp.Or(same.API, usualAPI)) && len(s.Named) == 0 {
		// Only a restart moves the API.
		same.API, same.NoAPI, same.Config.HTTPAddr = a.API, a.NoAPI, a.Config.HTTPAddr
	}
	s.finish(same)
	same.aliveAt.Store(a.aliveAt.Load())
	return same, nil
}

func (a *Agent) successor() Request {
	request := a.request
	if a.Source != Process || request.Address != nil {
		return request
	}
	request.not, request.bornAfter = slices.Clone(request.not), a.aliveAt.Load()
	for _, p := range a.beside {
		if !p.startedAs(a.process) && !slices.ContainsFunc(request.not, p.startedAs) {
			request.not = append(request.not, p)
		}
	}
	return request
}
