package simulation

import (
	"cmp"
	"context"
	"net/netip"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/await"
	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	vetting "github.com/consul-join/consul-join/join/internal/preflight"
	"github.com/consul-join/consul-join/join/internal/round"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/report"
)

type command string

const (
	check   command = "check"
	ensure  command = "ensure"
	explain command = "explain"
	resolve command = "resolve"
	wait    command = "wait"
	watch   command = "watch"

	doctor    command = "doctor"
	survey    command = "survey"
	preflight command = "preflight"
)

// process is one run of a command. It stands between the real code and the
// world, and notes what was true each time that the code asked.
type process struct {
	*record
	*memcluster.Agent
	world           *memcluster.World
	fleet           *fleet
	host            *host
	command         command
	config          round.Config
	waiting         await.Config
	condition       await.Condition
	start           vetting.Config
	clearance       report.Clearance
	startedAt       time.Time
	atStart         moment
	couldFoundARaft bool                    // at its start
	checkedAt       int                     // the world's version as a check that passed began, just before
	checked         map[netip.AddrPort]bool // the addresses that that check was given

	mu           sync.Mutex
	signalled    time.Time
	named        map[netip.AddrPort]bool // by any answer of the resolver
	lastNamed    map[discover.Target][]netip.AddrPort
	looks        map[netip.AddrPort]look // the latest at each address
	dials        map[netip.AddrPort]dial // the same
	sawRemoved   bool                    // a look met a server whose cluster has dropped it from Raft
	logsSeen     []int                   // at any look
	refused      map[netip.AddrPort]bool // as a merge, beside a leader, when the pool there held none of the side's logs
	joined       map[netip.AddrPort]bool
	sides        []side    // at each answer about the agent's side, in this round
	listed       listing   // at some moment of this round
	lookedListed time.Time // when a look last found it so
	company      bool      // the agent was not alone, at some moment of this round
	leading      bool      // it was the leader, at some moment of this round
	safeAt       time.Time // when the agent could last have stopped without costing the quorum
	last         report.Report
	lastAt       time.Time
}

// look is the truth behind an address when it was dialled or read.
type look struct {
	at        time.Time
	read      bool
	mayFollow bool   // a pool there could be the replacement of the agent's servers
	sides     []side // of the agents there
}

func (l look) heldLogs() (logs []int) {
	for _, s := range l.sides {
		logs = union(logs, s.held)
	}
	return logs
}

// dial is the truth behind an address as a connection to it was opened, whatever came of that.
type dial struct {
	at        time.Time
	hadServer bool // a pool with a log was there, or a paused agent
}

func (f *fleet) newProcess(h *host, name command, d dice) *process {
	p := &process{
		record: f.record, Agent: h.agent, world: f.world, fleet: f, host: h, command: name,
		named: map[netip.AddrPort]bool{}, looks: map[netip.AddrPort]look{},
		dials: map[netip.AddrPort]dial{}, lastNamed: map[discover.Target][]netip.AddrPort{},
		refused: map[netip.AddrPort]bool{}, joined: map[netip.AddrPort]bool{},
	}
	c := h.agent.JoinConfig(h.targets...)
	c.Policy, c.Agent, c.Network, c.Resolver, c.OnRound, c.Random = h.policy, p, p, p, p.onRound, d.fork()
	// The default's dozen quick rounds would take most of the simulation's time.
	if d.percent(90) {
		c.BackoffMin = 2 * time.Second
	}
	if h.keyless {
		c.Profile.Gossip.Key = ""
	}
	p.config, p.start = c, h.agent.PreflightConfig()
	p.start.Targets = c.Targets
	if h.keyless {
		p.start.Profile.Gossip.Key, p.start.Profile.Coverage = "", agent.AllFiles
	}
	p.start.AllowMerge, p.start.Resolver = h.policy.AllowMerge, p
	p.waiting = await.Config{Agent: p, Network: p}
	f.mutant.infect(p)
	p.condition = await.Condition{Pool: h.policy.Pool, Members: d.IntN(4), Leader: d.percent(50)}
	if h.policy.Pool == report.LAN && d.percent(30) {
		p.condition = await.Condition{SafeToStop: true}
	}
	return p
}

func (p *process) atDefaultPace() *process {
	p.config.BackoffMin = 0
	return p
}

func (p *process) run(ctx context.Context) report.Report {
	joiner, err := round.New(context.Background(), p.config)
	if err != nil {
		panic(err)
	}
	p.log("%s: %s starts", p.Agent, p.command)
	p.noteStart()
	defer func() {
		if bug := recover(); bug != nil {
			p.fail(endsByDeadline, "%s on %s panicked: %v\n%s", p.command, p.Agent, bug, debug.Stack())
		}
	}()
	var result report.Report
	switch cmp.Or(p.fleet.mutant.runs[p.command], p.command) {
	case check:
		result = joiner.Check(ctx)
		p.onRound(result)
	case explain:
		result = joiner.Explain(ctx)
		p.onRound(result)
	case resolve:
		result = joiner.Resolve(ctx)
	case wait:
		result = await.Wait(ctx, p.waiting, p.condition)
		if p.condition.SafeToStop {
			p.judgeGate(result.Joined)
		}
	case ensure:
		result = joiner.Ensure(ctx)
	case watch:
		result = joiner.Watch(ctx, nil)
	case doctor:
		result.Findings = joiner.Doctor(ctx, p).Findings
	case survey:
		result.Findings = checks.Survey(ctx, checks.SurveyConfig{Config: p.config.ForChecks(), Agent: p}).Findings
	case preflight:
		p.clearance = vetting.Run(ctx, p.start, p.config.Network)
		result.Findings = p.clearance.Findings
	}
	p.judgeFindings(result.Findings)
	p.log("%s: %s ends with %s", p.Agent, p.command, result.Reason)
	p.judgeEnd(ctx, result)
	return result
}

func (p *process) signal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.signalled = time.Now()
}

func (p *process) onRound(result report.Report) {
	p.noteCompany()
	p.mu.Lock()
	defer p.mu.Unlock()
	if result.Message != p.last.Message {
		p.log("%s: %s says %s: %s%s", p.Agent, p.command, result.Reason, result.Message, addressLines(result.Targets))
	}
	for _, target := range result.Targets {
		for _, a := range target.Addresses {
			remembered := a.Reason == report.CodeWouldMerge && result.Agent.Leader.IsValid() ||
				a.Reason == report.CodeServersPaused
			if remembered && !p.sawOwnLog(a.Address) {
				p.refused[a.Address] = true
			}
		}
	}
	p.judgeRound(result)
	if result.Reason == report.CodeSplitBrain {
		p.judgeAccusation(result.Message)
	}
	p.last, p.lastAt, p.company, p.leading, p.listed, p.sides = result, time.Now(), false, false, listing{}, nil
}

// sawOwnLog reports whether the latest look at an address met a log that this side holds, on a server that the agent has heard of.
func (p *process) sawOwnLog(addr netip.AddrPort) bool {
	own := logsInPool(p.Agent)
	return slices.ContainsFunc(p.looks[addr].sides, func(s side) bool { return overlap(own, s.held) }) && p.host.hasHeardOf(addr) && !p.host.keyless
}

type addressLines []report.TargetReport

func (targets addressLines) String() (text string) {
	for _, target := range targets {
		if target.Error != "" {
			text += "\n               " + target.Target + "  " + target.Error
		}
		for _, a := range target.Addresses {
			if a.State != report.StateUnchecked {
				text += "\n               " + a.Address.String() + "  " + a.Detail
			}
		}
	}
	return text
}

func (p *process) noteCompany() {
	state := p.State(p.config.Pool)
	p.noteLogs(p.Agent)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.company = p.company || !p.host.alone(state)
	p.leading = p.leading || state.Leader == p.Agent
	p.listed.add(p.Agent, p.config.Pool, p.world.Agents())
}

func (p *process) Members(ctx context.Context, pool cluster.Pool) ([]cluster.Member, error) {
	defer p.noteSide()
	return p.Agent.Members(ctx, pool)
}

func (p *process) noteSide() {
	p.noteCompany()
	now := p.fleet.sideOf(p.Agent)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sides = append(p.sides, now)
}

func (p *process) Raft(ctx context.Context) (cluster.Raft, error) {
	defer p.noteSide()
	return p.Agent.Raft(ctx)
}

func (p *process) AskServer(ctx context.Context, query cluster.ServerQuery) cluster.ServerAnswer {
	defer p.noteSide()
	answer := p.Agent.AskServer(ctx, query)
	for _, there := range p.Behind(query.Server.Addr) {
		p.noteLogs(there)
	}
	return answer
}

func (p *process) CatalogNode(ctx context.Context, name string) (cluster.CatalogNode, error) {
	defer p.noteCompany()
	return p.Agent.CatalogNode(ctx, name)
}

func (p *process) Progress(ctx context.Context) (cluster.Progress, []cluster.RaftPeer, error) {
	defer p.noteQuorum()
	return p.Agent.Progress(ctx)
}

func (p *process) Join(ctx context.Context, pool cluster.Pool, addr netip.AddrPort) error {
	p.log("%s: %s asks to join %s", p.Agent, p.command, addr)
	p.judgeJoin(pool, addr)
	err := p.Agent.Join(ctx, pool, addr)
	if err != nil {
		p.log("%s: the join of %s gives: %v", p.Agent, addr, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.joined[addr] = p.joined[addr] || err == nil
	return err
}

func (p *process) Resolve(ctx context.Context, target discover.Target) discover.Result {
	result := p.world.Resolve(ctx, target)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastNamed[target] = nil
	for _, endpoint := range result.Endpoints {
		p.named[p.host.gossipAddr(endpoint.IP)] = true
		p.lastNamed[target] = append(p.lastNamed[target], p.host.gossipAddr(endpoint.IP))
	}
	return result
}

func (p *process) Dial(ctx context.Context, from netip.Addr, addr netip.AddrPort) (gossip.Conn, error) {
	p.noteDial(addr)
	link, err := p.Agent.Dial(ctx, from, addr)
	if err != nil {
		return nil, err
	}
	p.noteLook(addr, false)
	return watchedLink{link, p, addr}, nil
}

func (p *process) noteDial(addr netip.AddrPort) {
	hasALog := func(there *memcluster.Agent) bool { return len(logsInPool(there)) > 0 }
	hadServer := p.world.Stalls(p.Agent, addr) || slices.ContainsFunc(p.Behind(addr), hasALog)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dials[addr] = dial{at: time.Now(), hadServer: hadServer}
}

func (p *process) hasDialled(addr netip.AddrPort) bool {
	_, has := p.dials[addr]
	return has
}

type watchedLink struct {
	gossip.Conn
	process *process
	addr    netip.AddrPort
}

func (l watchedLink) Read(ctx context.Context, keys [][]byte, sendClear bool) (cluster.Look, error) {
	look, err := l.Conn.Read(ctx, keys, sendClear)
	if err == nil {
		l.process.noteLook(l.addr, true)
	}
	return look, err
}

func (p *process) noteLook(addr netip.AddrPort, read bool) {
	seen := look{at: time.Now(), read: read}
	for _, there := range p.Behind(addr) {
		seen.sides = append(seen.sides, p.fleet.sideOf(there))
		p.noteLogs(there)
		seen.mayFollow = seen.mayFollow || read && len(logsInPool(p.Agent)) == 0 && p.mayFollow(there)
	}
	p.noteCompany()
	p.mu.Lock()
	defer p.mu.Unlock()
	if read { // a load balancer may have changed its backends since the connection was made
		seen.sides = append(seen.sides, p.looks[addr].sides...)
	}
	p.looks[addr] = seen
	if read && len(p.listed) > 0 {
		p.lookedListed = seen.at
	}
}
