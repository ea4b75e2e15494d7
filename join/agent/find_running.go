package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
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
func (s *search) running(ctx context.Context) (chosen *Profile, running bool, err error) {
	at := locate(ctx, cmp.Or(s.Address, parseURL(usualAPI)))
	s.remote = s.Address != nil && !at.onThisHost()
	if s.remote {
		return nil, true, nil
	}
	// Whoever has that address is the answer, however many others there are, unless files choose.
	addressDecides := s.Address != nil || len(s.named) == 0
	var believed []process
	var holder *process
	for p := range processes(s.Quick) {
		if s.parent != 0 && !p.descendsFrom(s.parent) {
			continue
		}
		s.seen = append(s.seen, p)
		if why := s.distrust(p); why != "" {
			s.passed = append(s.passed, PassedOver{What: p.String(), Why: why, Lost: p.mayHold(at)})
			continue
		}
		believed = append(believed, p)
		if holds, _ := p.holds(at); holds && addressDecides {
			holder = &p
			if s.Quick {
				break
			}
		}
	}
	if holder != nil {
		chosen, err = s.read(ctx, holder.agent(s.Quick))
	} else if len(believed) > 0 {
		chosen, err = s.choose(ctx, believed, at)
	}
	for _, p := range believed {
		if chosen == nil || !p.is(chosen.process) {
			s.passOver(p.String(), "it is another agent")
		}
	}
	if chosen != nil {
		s.keepRunningAPI(ctx, chosen)
	}
	// An agent that has yet to start may be one more, if the user has said which.
	return chosen, chosen != nil || len(believed) > 0 && s.Address == nil && len(s.named) == 0, err
}

// choose is for where no agent is known to have the address.
func (s *search) choose(ctx context.Context, believed []process, at endpoint) (*Profile, error) {
	var agents, loadNamed []*Profile
	for _, p := range believed {
		agent, err := s.read(ctx, p.agent(s.Quick))
		if err != nil {
			return nil, err
		}
		agents = append(agents, agent)
		if consulconfig.Includes(agent.own, s.named) {
			loadNamed = append(loadNamed, agent)
		}
	}
	switch {
	case s.Address != nil:
	case len(loadNamed) == 1 && (len(s.named) > 0 || !s.usualIsAnothers(at, loadNamed[0])):
		return loadNamed[0], nil
	case len(s.named) > 0:
		named, err := s.read(ctx, newProfile(Nowhere, nil))
		if err != nil {
			return nil, err
		}
		at = locate(ctx, parseURL(cmp.Or(named.API.Address, usualAPI)))
	}
	for _, agent := range agents {
		if s.serves(ctx, agent.process, at) {
			return agent, nil
		}
	}
	if s.Address == nil && len(s.named) == 0 && !at.owned {
		for _, agent := range agents {
			s.rivals = append(s.rivals, fmt.Sprintf("%s at %s", agent.process, cmp.Or(agent.API.Address, usualAPI)))
		}
	}
	return nil, nil //nolint:nilnil // none of them
}

// usualIsAnothers is true where an agent that was passed over has the usual address, so that there are several.
func (s *search) usualIsAnothers(usual endpoint, only *Profile) bool {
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
	withoutNamed := search{Options: Options{Quick: true}}
	own, _ := withoutNamed.read(ctx, p.agent(true)) // only a named file can fail
	return at.servedBy(own) || at.owned && at.uid == p.uids[1] && len(own.Unread) > 0 && len(s.seen) == 1
}

// keepRunningAPI is for an agent whose files have changed since its start, or were not all read.
func (s *search) keepRunningAPI(ctx context.Context, agent *Profile) {
	const what, usualRPCPort = "the API's address in the configuration", 8300
	chosenByCaller := s.Address != nil || !consulconfig.Includes(agent.own, s.named)
	if chosenByCaller {
		return
	}
	configured := locate(ctx, parseURL(cmp.Or(agent.API.Address, usualAPI)))
	holds, known := agent.process.holds(configured)
	isThere := agent.API.Err == nil && (holds || !known && configured.owned)
	if isThere {
		return
	}
	if agent.process.mayHold(locate(ctx, parseURL(usualAPI))) {
		s.passOver(what, "the agent listens at %s", usualAPI)
		agent.API.Address, agent.API.Err, agent.Origins.APIAddress = "", nil, ""
	} else if address := agent.process.findAPI(ctx, cmp.Or(agent.Ports.RPC, usualRPCPort)); address != "" {
		s.passOver(what, "the agent listens at %s", address)
		agent.API.Address, agent.API.Err, agent.Origins.APIAddress = address, nil, agent.String()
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
