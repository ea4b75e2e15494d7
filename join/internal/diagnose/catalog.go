package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

const (
	checkCatalog  = "catalog"
	checkServices = "services"
	checkToken    = "token"
)

// Catalog is what the servers have of the agent. A part that could not be read is nil.
type Catalog struct {
	Node     *cluster.CatalogNode
	Services *cluster.Services
	WhyNot   string
	// Guarded is set where the servers enforce ACLs, so that what is not shown may be there.
	Guarded bool
	Denied  bool // they turned the read down
	// NoAgentToken is set where the agent's files were read, and give it no token.
	NoAgentToken bool
	// UnknownToken names the setting of the agent's own token, if the servers do not know that.
	UnknownToken string
}

// needCatalogToken says what would let the catalog be read, and what the want of it suggests.
func (a *Agent) needCatalogToken() string {
	const pass = "pass a token with node and service read"
	switch {
	case a.Catalog.Guarded && !a.Self.ACLs:
		return pass + ". The servers enforce ACLs and this agent has acl.enabled off, which often keeps its services out"
	case a.Catalog.NoAgentToken:
		return pass + ". The agent's files give it no token (acl.tokens.agent), which often keeps its services out"
	}
	return pass
}

func (a *Agent) catalog() Result {
	r := a.catalogNode()
	r.Add(a.catalogServices(), a.dns())
	return r
}

func (a *Agent) catalogNode() Result {
	switch node := a.Catalog.Node; {
	case node == nil && a.Catalog.Denied:
		return skipped(checkCatalog, "ACLs deny it; %s", a.needCatalogToken())
	case node == nil:
		return skipped(checkCatalog, "%s", a.Catalog.WhyNot)
	case !node.Found && a.Catalog.Guarded:
		return skipped(checkCatalog, "it lacks this node, or ACLs hide it; %s", a.needCatalogToken())
	case !node.Found:
		return failed(checkCatalog, newFinding(report.CodeNotRegistered, a.name(), "the catalog has no node "+a.Self.Name,
			`the leader adds each alive member; its log says why it can't, under "failed to reconcile member"`))
	case node.ID != "" && node.ID != a.Self.ID:
		return failed(checkCatalog, newFinding(report.CodeNodeIDMismatch, a.name(),
			fmt.Sprintf("the catalog has %s under the node ID %s, and this agent's is %s, so the servers refuse its services", a.Self.Name, node.ID, a.Self.ID),
			"put the old ID back into node-id in the data directory (or into node_id) and restart; or stop the agent, run consul force-leave -prune "+a.Self.Name+", and start it again"))
	}
	return passed(checkCatalog, "it has this node, under its ID")
}

func (a *Agent) catalogServices() Result {
	s := a.Catalog.Services
	switch {
	case a.Catalog.UnknownToken != "":
		return failed(checkServices, newFinding(report.CodeNotRegistered, a.name(),
			fmt.Sprintf("the servers do not know the token in %s (ACL not found), so the agent can register nothing",
				a.Catalog.UnknownToken),
			fmt.Sprintf("set %s to the SecretID, not the AccessorID, of a token of this cluster with node:write on %s, "+
				"and reload",
				a.Catalog.UnknownToken, a.name())))
	case s == nil && a.Catalog.Denied:
		return skipped(checkServices, "ACLs deny it; %s", a.needCatalogToken())
	case s == nil:
		return skipped(checkServices, "%s", cmp.Or(a.Catalog.WhyNot, "they could not be read"))
	}
	findings := a.unregistered(s.Missing)
	if len(s.InMaintenance) > 0 {
		findings = append(findings, newFinding(report.CodeInMaintenance, a.name(),
			"maintenance mode, which outlasts a restart, keeps services out of DNS: "+listed(s.InMaintenance, asIs),
			"when the work is done, run consul maint -disable, with -service ID for one service"))
	}
	switch {
	case len(findings) > 0:
		return failed(checkServices, findings...)
	case s.Hidden > 0:
		return skipped(checkServices, "%d of this agent's %d services and checks could not be compared; %s",
			s.Hidden, s.Hidden+s.Compared, a.needCatalogToken())
	case len(s.Failing) > 0:
		return passed(checkServices,
			"the catalog has all of this agent's services and checks; DNS leaves out those with a critical check: %s",
			listed(distinct(s.Failing), asIs))
	case s.Compared > 0:
		return passed(checkServices, "the catalog has all of this agent's services and checks: %d", s.Compared)
	}
	return passed(checkServices, "this agent has none")
}

// unregistered makes one finding for each cause, however many entries it hits.
func (a *Agent) unregistered(missing []cluster.Unregistered) (findings []report.Finding) {
	// A check that is in no file mostly comes with its service, and shares its fate.
	if slices.ContainsFunc(missing, func(u cluster.Unregistered) bool { return !u.Check }) {
		missing = slices.DeleteFunc(slices.Clone(missing), func(u cluster.Unregistered) bool {
			return u.Check && u.File == ""
		})
	}
	for _, why := range []cluster.Omission{cluster.TokenUnknown, cluster.TokenDenied, cluster.NotSynced,
		cluster.NotLoaded} {
		group := cluster.Where(missing, func(u cluster.Unregistered) bool { return u.Why == why })
		if len(group) == 0 {
			continue
		}
		var settings, files []string
		for _, u := range group {
			settings = append(settings, cmp.Or(u.TokenSetting, "the token that it was registered with"))
			files = append(files, u.File)
		}
		entries, token := listed(group, cluster.Unregistered.String), listed(distinct(settings), asIs)
		message := "the catalog lacks what this agent holds: " + entries
		fix := "give " + token + " service:write on each service, and node:write for a check of the node; " +
			"the agent's own token (acl.tokens.agent) needs node:write on its name, and registers no service"
		switch {
		case why == cluster.TokenUnknown:
			message = fmt.Sprintf("%s can't be registered: the servers do not know %s (ACL not found)", entries, token)
			fix = "put the SecretID of a token of this cluster there, and run consul reload"
		case why == cluster.TokenDenied:
			message, fix = fmt.Sprintf("%s can't be registered: ACLs deny it to %s", entries, token),
				fix+". Then run consul reload"
		case why == cluster.NotLoaded:
			message = fmt.Sprintf("the agent does not hold %s, from %s", entries, listed(distinct(files), asIs))
			fix = "run consul reload; if it goes again, deregister_critical_service_after or a call of the API removes it"
		case !a.Self.ACLs && a.Catalog.Guarded:
			fix = "the servers enforce ACLs: set acl.enabled here too, and " + fix
		case !a.Self.ACLs:
			fix = `the agent's log says why, under "sync"; if it says nothing, something else deregisters them from the catalog`
		}
		findings = append(findings, newFinding(report.CodeNotRegistered, a.name(), message, fix))
	}
	return findings
}

func asIs(text string) string { return text }

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// Token is what kind of token consul-join was given.
type Token int

// The kinds of token.
const (
	TokenUnneeded Token = iota // ACLs are off, or the agent did not say
	TokenNone
	TokenUnknown
	TokenDenied // the agent's own was used instead
	TokenRecovery
	TokenOrdinary // only a server can check it
)

const recoveryFix = "set acl.tokens.agent_recovery (agent_master before Consul 1.11), " +
	"and give that to ensure and watch with --token-file"

func (a *Agent) token() Result {
	switch a.Token {
	case TokenNone:
		return moot(checkToken, "none was given; ensure needs the recovery token on the day that the agent has no server")
	case TokenUnknown:
		return moot(checkToken, "no server could be asked whether it is the recovery token")
	case TokenDenied:
		return failed(checkToken, newFinding(report.CodeTokenCannotRejoin, a.name(),
			"the agent denies the token given to consul-join, so ensure and watch can't join with it; the agent's own was used here", recoveryFix))
	case TokenRecovery:
		return passed(checkToken, "it is the recovery token, which works without a server")
	case TokenOrdinary:
		return failed(checkToken, newFinding(report.CodeTokenCannotRejoin, a.name(),
			"the token given to consul-join is one that only a server can check, so it will be denied on the day that the agent has no server and must be joined", recoveryFix))
	default:
		return Result{}
	}
}
