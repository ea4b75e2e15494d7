// Package preflight vets the joins that an agent will make by itself, while it is still stopped.
// It gathers the evidence, asks the judge about each pool, and maps the answer to start, warn or refuse.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

// Config is join.PreflightConfig, which explains its fields.
type Config struct {
	Profile              agent.Profile
	Targets, Offered     []discover.Target
	Starting, Rewrites   bool
	Port                 uint16
	GossipKeyFile        string
	AllowMerge, WarnOnly bool
	Timeout              time.Duration
	Resolver             observe.Resolver

	// Running is the agent that this start replaces, if that still runs.
	Running *cluster.Self
}

// DefaultTimeout is the default for [Config.Timeout].
const DefaultTimeout = 30 * time.Second

const (
	maxAttempts = 3
	// rejoinTime is how long a start is held for a refusal that may pass. It outlasts an election.
	rejoinTime, rejoinPause = 10 * time.Second, 500 * time.Millisecond
	// warningsTime bounds the checks that only warn, which take seconds on a busy host.
	warningsTime = 2500 * time.Millisecond
)

// Run vets a start, as join.Preflight describes.
func Run(ctx context.Context, config Config, network observe.Network) report.Clearance {
	began := time.Now()
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	if config.Resolver == nil {
		config.Resolver = &discover.Resolver{}
	}
	unvetted := whyUnvetted(&config.Profile)
	config.WarnOnly = config.WarnOnly || config.Profile.Coverage == agent.SomeFiles || config.Profile.InPartition
	if !config.Profile.Known() {
		config.Profile = agent.Profile{} // a file that was not read may override any of the rest
	}
	config.Targets = slices.Concat(config.Targets, config.Profile.RetryJoin.Targets)

	var v verdict
	var warnings checks.Result
	bug := cluster.Catch(func() {
		cluster.Together(func() { v = vet(ctx, config, network) }, func() { warnings = startWarnings(ctx, config) })
		if len(warnings.Findings) == 0 {
			warnings = storeWarning(ctx, config, network)
		}
	})
	v.Add(warnings)
	if bug != nil {
		v.Findings = append(v.Findings, checks.NewWarning(bug.Reason, "consul-join", bug.Message, ""))
	}
	if config.WarnOnly {
		for i := range v.Findings {
			v.Findings[i].Severity = report.SeverityWarning
		}
	}
	return v.clearance(began, unvetted)
}

// whyUnvetted is empty for a profile that says who the agent is, and where it will join.
func whyUnvetted(profile *agent.Profile) string {
	switch {
	case len(profile.Rivals) > 0:
		return "several agents are running, and it is not known which is meant"
	case profile.Coverage == agent.NoFiles:
		return "the agent's configuration was not found"
	case !profile.Known():
		return "not all of the agent's configuration was read"
	case profile.InPartition:
		return "the pool of an admin partition can't be read"
	}
	return ""
}

// vet holds a start back for a while, rather than refuse it for something that may pass.
func vet(ctx context.Context, config Config, network observe.Network) verdict {
	looking, cancel := cluster.WithWrapUp(ctx)
	defer cancel()
	holding, cancel := context.WithTimeout(looking, min(rejoinTime, config.Timeout))
	defer cancel()
	mayHold := config.Starting && !config.WarnOnly
	v, result := vetDespiteStalls(looking, config, network)
	for mayHold && result.mayPass && cluster.Sleep(holding, rejoinPause) {
		again, next := vetDespiteStalls(holding, config, network)
		if !cluster.Expired(holding) && again.sawAsMuchAs(&v.start) {
			v, result = again, next
		}
	}
	result = v.editSnapshot(ctx, result)
	result.Add(v.checkStaysIn(ctx))
	return result
}

// vetDespiteStalls tries again if this host stalled while something went unread, since that may have been why.
func vetDespiteStalls(ctx context.Context, config Config, network observe.Network) (*vetting, verdict) {
	for attempt := 1; ; attempt++ {
		stopWatching := watchForStall()
		v := &vetting{config: config, prober: observe.Prober{Network: network}}
		result := v.attempt(ctx)
		stalled := stopWatching()
		readAll := result.vetted == result.dials && len(v.unresolved) == 0 && v.snapshotUnread == ""
		if !stalled || readAll || result.Broken() || attempt == maxAttempts || cluster.Expired(ctx) {
			return v, result
		}
	}
}

func (v *vetting) attempt(ctx context.Context) verdict {
	ctx, cancel := context.WithTimeout(ctx, v.config.Timeout)
	defer cancel()
	v.gather(ctx)
	v.dropWrittenRoutes()
	result := v.judge()
	dialled := v.poolsOf(cluster.Where(v.routes, func(r route) bool { return v.reachesConsul(r.source) }))
	inDoubt := slices.ContainsFunc(dialled, func(p *observe.Pool) bool { return slices.Contains(result.doubtful, p) })
	if inDoubt && !result.Broken() && v.askSlowServers(ctx) {
		return v.judge()
	}
	return result
}

// dropWrittenRoutes leaves the written file out of the verdict, if it is about to be replaced.
func (v *vetting) dropWrittenRoutes() {
	if !v.config.Rewrites {
		return
	}
	without := v.start
	without.routes = cluster.Where(v.routes, func(r route) bool { return r.source != written })
	if result := without.judge(); len(result.addresses) > 0 || result.Broken() {
		v.routes = without.routes
	}
}

// editSnapshot takes out the members that the verdict says must go. If they stay, the verdict is another.
func (v *vetting) editSnapshot(ctx context.Context, result verdict) verdict {
	if len(result.forget) == 0 {
		return result
	}
	if !result.Broken() || v.config.WarnOnly {
		err := v.prober.Network.ForgetMembers(ctx, v.config.Profile.DataDir, v.self.Datacenter, result.forget)
		if err == nil {
			return result
		}
	}
	v.starting = false
	return v.judge()
}

// startWarnings says what would stop the agent's start. Consul has the last word on that.
func startWarnings(ctx context.Context, config Config) checks.Result {
	profile := &config.Profile
	if !profile.Known() || config.Running != nil {
		return checks.Result{}
	}
	limit := min(warningsTime, config.Timeout/2)
	if deadline, has := ctx.Deadline(); has {
		limit = min(limit, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	obstacles := profile.Obstacles(ctx, false)
	if profile.NamesNoServer() && len(config.Targets)+len(config.Offered) == 0 {
		obstacles = append(obstacles, checks.NoServerNamed())
	}
	return checks.Obstacles(cmp.Or(profile.Name, "the agent"), obstacles)
}

const storeTime = 250 * time.Millisecond

// storeWarning must follow the vetting. Two reads at once are one, which would end at this shorter deadline.
func storeWarning(ctx context.Context, config Config, network observe.Network) checks.Result {
	ctx, cancel := context.WithTimeout(ctx, storeTime)
	defer cancel()
	profile := &config.Profile
	return checks.Obstacles(cmp.Or(profile.Name, "the agent"), checks.DamagedRaftStore(ctx, profile, network))
}

func (v verdict) clearance(began time.Time, unvetted string) report.Clearance {
	c := report.Clearance{
		Clear: !v.Broken(), Dials: v.dials, Vetted: v.vetted, Unvetted: unvetted,
		Addresses: []netip.AddrPort{}, RPCAddresses: []netip.AddrPort{},
		Findings: append([]report.Finding{}, v.GravestFirst()...), Checks: append([]report.Check{}, v.Checks...),
	}
	if c.Clear {
		c.Addresses, c.RPCAddresses = append(c.Addresses, v.addresses...), append(c.RPCAddresses, v.rpcAddresses...)
	}
	c.Message = fmt.Sprintf("checked %d of %s that the agent may join; %s", c.Vetted,
		cluster.Count(c.Dials, "address", "addresses"), report.Tally(c.Findings, c.Checks))
	if unvetted != "" {
		c.Message = unvetted + ", so the joins that Consul makes by itself were not checked; " + c.Message
	}
	c.ElapsedSeconds = cluster.SecondsSince(began)
	return c
}
