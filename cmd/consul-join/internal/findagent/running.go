package findagent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
)

// process is one that looks like an agent.
type process struct {
	pid  int
	born uint64 // tells it from a later one with the same pid
	argv []string
	// uids has the real, effective, saved and file system user: a setuid program has its caller among them.
	uids  [4]int
	gid   int
	doubt string // why it can't be this host's agent
}

func (p process) is(other process) bool { return p.pid == other.pid && p.born == other.born }

func (p process) startedAs(other process) bool { return slices.Equal(p.argv, other.argv) }

func (p process) String() string { return fmt.Sprintf("process %d", p.pid) }

// mayHold goes by the socket's owner, where the process's sockets are closed to this user.
func (p process) mayHold(at endpoint) bool {
	holds, known := p.holds(at)
	return holds || !known && at.owned && at.uid == p.uids[1]
}

// distrust says why a process is not believed, or gives "".
func (s *search) distrust(p process) string {
	for _, uid := range p.uids {
		if !s.trust.believes(uid) {
			return "it belongs to " + stranger(uid)
		}
	}
	if p.born < s.bornAfter || slices.ContainsFunc(s.not, p.startedAs) {
		return "it ran beside the agent"
	}
	return p.doubt
}

// running chooses among the running agents. With running set, no other source may stand in.
func (s *search) running(ctx context.Context) (chosen *Agent, running bool, err error) {
	at := locate(ctx, cmp.Or(s.Address, parseURL(usualAPI)))
	if s.remote = s.Address != nil && !at.onThisHost(); s.remote {
		return nil, true, nil
	}
	// Whoever has that address is the answer, however many others there are, unless files choose.
	addressDecides := s.Address != nil || len(s.Named) == 0
	var believed []process
	var holder *process
	for p := range processes(s.Thorough) {
		if s.Parent != 0 && !p.descendsFrom(s.Parent) {
			continue
		}
		s.seen = append(s.seen, p)
		if why := s.distrust(p); why != "" {
			s.passed = append(s.passed, PassedOver{What: p.String(), Why: why, Lost: p.mayHold(at)})
			continue
		}
		believed = append(believed, p)
		if holds, _ := p.holds(at); holds && addressDecides {
			if holder = &p; !s.Thorough {
				break
			}
		}
	}
	if holder != nil {
		agent, paths := holder.agent(s.Thorough)
		chosen, err = s.read(ctx, agent, paths)
	} else if len(believed) > 0 {
		chosen, err = s.choose(ctx, believed, at)
	}
	for _, p := range believed {
		if chosen == nil || !p.is(chosen.process) {
			s.passOver(p.String(), "it is another agent")
		}
	}
	if chosen != nil {
		s.keepUsualAPI(ctx, chosen)
	}
	// An agent that has yet to start may be one more, if the user has said which.
	return chosen, chosen != nil || len(believed) > 0 && s.Address == nil && len(s.Named) == 0, err
}

// choose is for where no agent is known to have the address.
func (s *search) choose(ctx context.Context, believed []process, at endpoint) (*Agent, error) {
	var agents, loadNamed []*Agent
	for _, p := range believed {
		agent, paths := p.agent(s.Thorough)
		if _, err := s.read(ctx, agent, paths); err != nil {
			return nil, err
		}
		if agents = append(agents, agent); consulconfig.Includes(paths, s.Named) {
			loadNamed = append(loadNamed, agent)
		}
	}
	switch {
	case s.Address != nil:
	case len(loadNamed) == 1 && (len(s.Named) > 0 || !s.usualIsAnothers(at, loadNamed[0])):
		return loadNamed[0], nil
	case len(s.Named) > 0:
		named, err := s.read(ctx, &Agent{}, nil)
		if err != nil {
			return nil, err
		}
		at = locate(ctx, parseURL(cmp.Or(named.API, usualAPI)))
	}
	for _, agent := range agents {
		if s.serves(ctx, agent.process, at) {
			return agent, nil
		}
	}
	if s.Address == nil && len(s.Named) == 0 && !at.owned {
		for _, agent := range agents {
			s.rivals = append(s.rivals, fmt.Sprintf("%s at %s", agent.process, cmp.Or(agent.API, usualAPI)))
		}
	}
	return nil, nil //nolint:nilnil // none of them
}

// usualIsAnothers is true where an agent that was passed over has the usual address, so that there are several.
func (s *search) usualIsAnothers(usual endpoint, only *Agent) bool {
	return slices.ContainsFunc(s.seen, func(p process) bool {
		holds, _ := p.holds(usual)
		return holds && !p.is(only.process) && s.trust.believes(usual.uid) && s.bornAfter == 0
	})
}

// serves goes by the agent's sockets, or by its own configuration where they are closed to this user or not yet open.
func (s *search) serves(ctx context.Context, p process, at endpoint) bool {
	if holds, known := p.holds(at); known {
		return holds
	}
	if !at.onThisHost() || at.owned && !s.trust.believes(at.uid) {
		return false
	}
	_, paths := p.agent(false)
	own, _ := consulconfig.Load(ctx, consulconfig.Layer(paths, nil))
	return at.servedBy(own) || at.owned && at.uid == p.uids[1] && len(own.Unread) > 0 && len(s.seen) == 1
}

// keepUsualAPI is for an agent whose files have changed since its start, or were not all read.
func (s *search) keepUsualAPI(ctx context.Context, agent *Agent) {
	if s.Address != nil || len(s.Named) > 0 || agent.API == "" && agent.NoAPI == nil || listens(ctx, agent.API) {
		return
	}
	if agent.process.mayHold(locate(ctx, parseURL(usualAPI))) {
		s.passOver("the API's address in the configuration", "the agent listens at %s", usualAPI)
		agent.API, agent.NoAPI, agent.Config.HTTPAddr = "", nil, consulconfig.Value[string]{}
	}
}

func getenvOf(env []string) func(string) string {
	return func(name string) string {
		for _, entry := range slices.Backward(env) {
			if value, is := strings.CutPrefix(entry, name+"="); is {
				return value
			}
		}
		return ""
	}
}
