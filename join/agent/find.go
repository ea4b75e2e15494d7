package agent

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/internal/uninterruptible"
	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
)

// Options are what the caller knows of the agent. They beat what is found. The zero value searches this host.
type Options struct {
	// ConfigDirs are directories or single files of the agent's configuration, in Consul's order.
	// They choose among several agents, and override what the agent itself loads.
	ConfigDirs []string
	// Address is that of the agent's API, as join.ParseAgentAddress gives it. It chooses the agent that listens there.
	Address *url.URL
	// Program is a command line that the caller starts. If it is Consul's, its flags are read and nothing
	// is searched for. If it is another, such as a script, only an agent that descends from the caller counts.
	Program []string
	// NoSearch reads only ConfigDirs and Program.
	NoSearch bool
	// BeforeStart is for an agent that is about to start, so that whoever has its API's address does not matter.
	BeforeStart bool
	// Quick finds the same agent, but leaves out what only a diagnosis, a preflight or [Profile.Edited] needs:
	// Bind, Advertise, Definitions, a process's Unit, and most of PassedOver.
	Quick bool
	// Getenv reads the environment that Program will have. Nil means [os.Getenv].
	Getenv func(string) string
}

// search is one look for the agent.
type search struct {
	Options
	exclusion
	named  []consulconfig.Path
	parent int // from which the agent must descend, or zero
	trust  *trust

	passed   []PassedOver
	seen     []process
	rivals   []string
	remote   bool
	starting bool
}

func newSearch(ctx context.Context, options Options, not exclusion) *search {
	s := &search{Options: options, exclusion: not, trust: newTrust(ctx), passed: []PassedOver{}}
	for _, name := range options.ConfigDirs {
		s.named = append(s.named, consulconfig.Path{Name: name})
	}
	if options.Program != nil {
		s.parent = os.Getpid()
	}
	if s.Getenv == nil {
		s.Getenv = os.Getenv
	}
	return s
}

// Find looks at the running agents, then at consul.service, then in the usual
// places such as /etc/consul.d. It contacts no agent. Where it finds none, the
// profile's Source is [Nowhere]. Only one of [Options.ConfigDirs], or the end of ctx, can make it fail.
func Find(ctx context.Context, options Options) (*Profile, error) {
	return findExcept(ctx, options, exclusion{})
}

func findExcept(ctx context.Context, options Options, not exclusion) (*Profile, error) {
	deadline, ends := ctx.Deadline()
	if !ends || options.NoSearch || len(options.ConfigDirs)+len(options.Program) > 0 {
		return newSearch(ctx, options, not).runUntilDone(ctx)
	}
	// What was only found, such as a dead mount, leaves the caller half of its time.
	patient, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
	defer cancel()
	agent, err := newSearch(patient, options, not).runUntilDone(patient)
	if patient.Err() == nil {
		return agent, err
	}
	s := newSearch(ctx, Options{NoSearch: true}, not)
	if ctx.Err() == nil {
		s.lose("Consul's configuration", "it was not found and read in half of the time allowed; "+
			"raise the context's timeout, or pass the ConfigDirs option")
	}
	return s.run(ctx)
}

// runUntilDone ends with ctx even on a dead mount, where no call returns.
func (s *search) runUntilDone(ctx context.Context) (*Profile, error) {
	const grace = 100 * time.Millisecond // for a read that does notice, and can name its file
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	agent, err := uninterruptible.Do(late, fmt.Sprintf("find %p", s), func() (*Profile, error) { return s.run(ctx) })
	if err != nil && late.Err() != nil {
		return nil, fmt.Errorf("the configuration was not read in time (%w); check the disk or the mount that it is on",
			context.Cause(ctx))
	}
	return agent, err
}

func (s *search) run(ctx context.Context) (*Profile, error) {
	agent, err := s.find(ctx)
	if agent == nil && err == nil {
		agent, err = s.read(ctx, newProfile(Nowhere, nil))
	}
	if err != nil {
		return nil, err
	}
	s.finish(ctx, agent)
	return agent, nil
}

func (s *search) finish(ctx context.Context, agent *Profile) {
	for _, unread := range agent.Unread {
		s.lose("part of Consul's configuration", "%v", unread)
	}
	agent.PassedOver, agent.Rivals, agent.Starting = s.passed, s.rivals, s.starting
	agent.exclusion, agent.remote = s.exclusion, s.remote
	agent.aliveAt.Store(now())
	agent.beside = slices.DeleteFunc(s.seen, agent.process.is)
	agent.fitAPI(ctx)
}

func (s *search) passOver(what, format string, args ...any) {
	s.passed = append(s.passed, PassedOver{What: what, Why: fmt.Sprintf(format, args...)})
}

func (s *search) lose(what, format string, args ...any) {
	s.passed = append(s.passed, PassedOver{What: what, Why: fmt.Sprintf(format, args...), Lost: true})
}

func (s *search) find(ctx context.Context) (*Profile, error) {
	if agent := fromCommandLine(Program, s.Program, "", s.Getenv); agent != nil {
		agent.dir, _ = os.Getwd()
		agent.Owner = caller()
		return s.read(ctx, agent)
	}
	if s.NoSearch {
		return nil, nil //nolint:nilnil // no agent is an answer
	}
	if s.BeforeStart && s.parent == 0 {
		if agent := s.ownUnit(ctx); agent != nil {
			return s.read(ctx, agent)
		}
	}
	if !s.starting {
		if agent, running, err := s.running(ctx); running || err != nil {
			return agent, err
		}
	}
	var agent *Profile
	if s.parent == 0 {
		agent = s.unit(ctx, usualUnit)
	}
	if agent == nil && len(s.named) == 0 {
		agent = usualPlaces()
	}
	if agent == nil || !consulconfig.Includes(agent.own, s.named) {
		return nil, nil //nolint:nilnil // the same
	}
	agent, err := s.read(ctx, agent)
	if err != nil || !s.BeforeStart && !s.fits(ctx, agent) {
		return nil, err
	}
	return agent, nil
}

// newProfile has yet to be read.
func newProfile(source Source, own []consulconfig.Path) *Profile {
	return &Profile{Source: source, found: &found{own: own}}
}

// fromCommandLine gives nil unless argv starts a Consul agent.
func fromCommandLine(source Source, argv []string, dir string, getenv func(string) string) *Profile {
	paths := consulconfig.CommandLine(dir, argv, getenv)
	if paths == nil {
		return nil
	}
	agent, at := newProfile(source, paths), consulconfig.AgentAt(argv)
	agent.wrapped, agent.args, agent.dir = at > 1, argv[at+1:], dir
	if !strings.HasSuffix(argv[at-1], ".sh") {
		agent.Binary = argv[at-1]
	}
	return agent
}

// read parses the agent's own paths, and the named ones over them.
func (s *search) read(ctx context.Context, agent *Profile) (_ *Profile, err error) {
	agent.options, agent.paths = s.Options, consulconfig.Layer(agent.own, s.named)
	depth := consulconfig.SettingsOnly
	if !s.Quick {
		depth, agent.fingerprint = consulconfig.WithContents, consulconfig.Fingerprint(agent.paths)
	}
	agent.config, err = consulconfig.Read(ctx, agent.paths, depth)
	if err != nil {
		return nil, err
	}
	for _, path := range agent.paths {
		if path.IsFile() && !slices.Contains(agent.Paths, path.Name) {
			agent.Paths = append(agent.Paths, path.Name)
		}
	}
	agent.Unread = agent.config.Unread
	switch {
	case len(agent.paths) == 0:
		agent.Coverage = NoFiles
	case len(agent.Unread) > 0:
		agent.Coverage = SomeFiles
	case agent.Source == Nowhere || agent.Source == UsualPlaces:
		agent.Coverage = AllFiles
	default:
		agent.Coverage = Complete
	}
	agent.interpret(ctx)
	return agent, nil
}

// fits reports whether an agent that was not seen running is the one at the API that the command will use.
func (s *search) fits(ctx context.Context, agent *Profile) bool {
	what := "the configuration from " + agent.String()
	chosenByCaller := s.Address != nil || len(s.named) > 0
	if !chosenByCaller && agent.API.Address != "" && !listens(ctx, agent.API.Address) && listens(ctx, usualAPI) {
		s.lose(what, "nothing listens at its %s, and something does at %s", agent.API.Address, usualAPI)
		return false
	}
	api := s.Address
	if api == nil {
		api = parseURL(cmp.Or(agent.API.Address, usualAPI))
	}
	at := locate(ctx, api)
	switch {
	case !at.onThisHost() || !at.servedBy(agent):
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
func usualPlaces() *Profile {
	for _, dir := range []string{"/etc/consul.d", "/etc/consul", "/consul/config"} {
		paths := []consulconfig.Path{{Name: dir}}
		if paths[0].Empty() {
			continue
		}
		if first := (consulconfig.Path{Name: "/etc/consul/config.json"}); dir == "/etc/consul.d" && !first.Empty() {
			paths = slices.Insert(paths, 0, first)
		}
		return newProfile(UsualPlaces, paths)
	}
	return nil
}
