package findagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
	"github.com/consul-join/consul-join/internal/uninterruptible"
)

// Request is what the user has said of the agent. It beats what is found.
type Request struct {
	// Off leaves only Named and Program.
	Off bool
	// Address is the API's, or nil.
	Address *url.URL
	Named   []consulconfig.Path
	// Program is the command line that starts the agent. Behind one that is not
	// Consul's own, such as a script, the agent must descend from the process Parent.
	Program []string
	Parent  int
	// BeforeStart is for a command that does not use the API.
	BeforeStart bool
	// Thorough looks at every process, to say what was passed over. The answer is
	// the same, and only such an answer can be asked if it was Edited.
	Thorough bool
	Getenv   func(string) string

	// Whatever ran beside an earlier answer is another agent.
	not       []process
	bornAfter uint64
}

// search is one call of Find.
type search struct {
	Request
	trust    *trust
	passed   []PassedOver
	seen     []process
	rivals   []string
	remote   bool
	starting bool
}

// Find looks at the running agents, then at consul.service, then in the usual
// places. Only a file that was named can make it fail.
func Find(ctx context.Context, request Request) (*Agent, error) {
	deadline, ends := ctx.Deadline()
	if !ends || request.Off || len(request.Named)+len(request.Program) > 0 {
		return find(ctx, request)
	}
	// What was only found, such as a dead mount, leaves the command half of its time.
	patient, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
	defer cancel()
	agent, err := uninterruptible.Do(patient, fmt.Sprintf("find %p", &request), func() (*Agent, error) {
		return find(patient, request)
	})
	if patient.Err() == nil {
		return agent, err
	}
	if agent, err = find(ctx, Request{Off: true}); err == nil && ctx.Err() == nil {
		agent.Lose("Consul's configuration", errors.New("it was not found and read in half of --timeout"))
	}
	return agent, err
}

func find(ctx context.Context, request Request) (*Agent, error) {
	s := &search{Request: request, trust: newTrust(ctx), passed: []PassedOver{}}
	agent, err := s.find(ctx)
	if agent == nil && err == nil {
		agent, err = s.read(ctx, &Agent{}, nil)
	}
	if err != nil {
		return nil, err
	}
	s.finish(agent)
	return agent, nil
}

func (s *search) finish(agent *Agent) {
	for _, unread := range agent.Config.Unread {
		s.lose("part of Consul's configuration", "%v", unread)
	}
	agent.PassedOver, agent.Rivals, agent.request = s.passed, s.rivals, s.Request
	agent.remote, agent.Starting = s.remote, s.starting
	agent.aliveAt.Store(now())
	agent.beside = slices.DeleteFunc(s.seen, agent.process.is)
}

func (s *search) passOver(what, format string, args ...any) {
	s.passed = append(s.passed, PassedOver{What: what, Why: fmt.Sprintf(format, args...)})
}

func (s *search) lose(what, format string, args ...any) {
	s.passed = append(s.passed, PassedOver{What: what, Why: fmt.Sprintf(format, args...), Lost: true})
}

func (s *search) find(ctx context.Context) (*Agent, error) {
	if agent, paths := fromCommandLine(Program, s.Program, "", s.Getenv); agent != nil {
		agent.Dir, _ = os.Getwd()
		agent.Owner = caller()
		return s.read(ctx, agent, paths)
	}
	if s.Off {
		return nil, nil //nolint:nilnil // no agent is an answer
	}
	if s.BeforeStart && s.Parent == 0 {
		if agent, paths := s.ownUnit(ctx); agent != nil {
			return s.read(ctx, agent, paths)
		}
	}
	if !s.starting {
		if agent, running, err := s.running(ctx); running || err != nil {
			return agent, err
		}
	}
	var agent *Agent
	var paths []consulconfig.Path
	if s.Parent == 0 {
		agent, paths = s.unit(ctx, usualUnit)
	}
	if agent == nil && len(s.Named) == 0 {
		agent, paths = usualPlaces()
	}
	if agent == nil || !consulconfig.Includes(paths, s.Named) {
		return nil, nil //nolint:nilnil // the same
	}
	agent, err := s.read(ctx, agent, paths)
	if err != nil || !s.BeforeStart && !s.fits(ctx, agent) {
		return nil, err
	}
	return agent, nil
}

// fromCommandLine gives nil unless argv starts a Consul agent.
func fromCommandLine(
	source Source, argv []string, dir string, getenv func(string) string,
) (*Agent, []consulconfig.Path) {
	paths := consulconfig.CommandLine(dir, argv, getenv)
	if paths == nil {
		return nil, nil
	}
	at := consulconfig.AgentAt(argv)
	agent := &Agent{Source: source, Wrapped: at > 1, Args: argv[at+1:], Dir: dir}
	if !strings.HasSuffix(argv[at-1], ".sh") {
		agent.Binary = argv[at-1]
	}
	return agent, paths
}

// read loads the agent's own paths, and the named ones over them.
func (s *search) read(ctx context.Context, agent *Agent, own []consulconfig.Path) (*Agent, error) {
	var err error
	agent.own, agent.Paths = own, consulconfig.Layer(own, s.Named)
	if s.Thorough {
		agent.fingerprint = consulconfig.Fingerprint(agent.Paths)
	}
	agent.Config, err = consulconfig.Load(ctx, agent.Paths)
	if _, onlyTheAPI := errors.AsType[*consulconfig.AddressError](err); onlyTheAPI {
		agent.NoAPI, err = err, nil
	}
	agent.API = agent.Config.HTTPAddr.Value
	return agent, err
}

// fits reports whether an agent that was not seen running is the one at the API that the command will use.
func (s *search) fits(ctx context.Context, agent *Agent) bool {
	what := agent.String()
	if len(s.Named) == 0 && s.Address == nil && agent.API != "" && !listens(ctx, agent.API) && listens(ctx, usualAPI) {
		s.lose(what, "nothing listens at its %s, and something does at %s", agent.API, usualAPI)
		return false
	}
	api := s.Address
	if api == nil {
		api = parseURL(cmp.Or(agent.API, usualAPI))
	}
	at := locate(ctx, api)
	switch {
	case !at.onThisHost() || !at.servedBy(agent.Config):
		s.passOver(what, "%s is not its API on this host", at)
		return false
	case at.owned && !s.trust.believes(at.uid):
		s.lose(what, "%s belongs to %s", at, stranger(at.uid))
		return false
	}
	return true
}

// usualPlaces combines the directories as those who fill them do. HashiCorp's
// packages use /etc/consul.d, puppet-consul /etc/consul, and ansible-consul one file of the second before the first.
func usualPlaces() (*Agent, []consulconfig.Path) {
	for _, dir := range []string{"/etc/consul.d", "/etc/consul", "/consul/config"} {
		paths := []consulconfig.Path{{Name: dir, Dir: true}}
		if paths[0].Empty() {
			continue
		}
		if first := (consulconfig.Path{Name: "/etc/consul/config.json"}); dir == "/etc/consul.d" && !first.Empty() {
			paths = slices.Insert(paths, 0, first)
		}
		return &Agent{Source: UsualPlaces}, paths
	}
	return nil, nil
}
