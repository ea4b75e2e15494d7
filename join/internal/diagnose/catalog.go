package diagnose

import (
	"cmp"
	"fmt"

	"github.com/consul-join/consul-join/join/internal/cluster"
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
	return pass + ", or --config-dir for the agent's own"
}

func (a *Agent) catalog() Result {
	r := a.catalogNode()
	r.Add(a.catalogServices())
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
		return failed(checkCatalog, newFinding(cluster.CodeNotRegistered, a.name(), "the catalog has no node "+a.Self.Name,
			`the leader adds each alive member; its log says why it can't, under "failed to reconcile member"`))
	case node.ID != "" && node.ID != a.Self.ID:
		return failed(checkCatalog, newFinding(cluster.CodeNodeIDMismatch, a.name(),
			fmt.Sprintf("the catalog has %s under the node ID %s, and this agent's is %s, so the servers refuse its services", a.Self.Name, node.ID, a.Self.ID),
			"put the old ID back into node-id in the data directory (or into node_id) and restart; or stop the agent, run consul force-leave -prune "+a.Self.Name+", and start it again"))
	}
	return passed(checkCatalog, "it has this node, under its ID")
}

func (a *Agent) catalogServices() Result {
	switch s := a.Catalog.Services; {
	case s == nil && a.Catalog.Denied:
		return skipped(checkServices, "ACLs deny it; %s", a.needCatalogToken())
	case s == nil:
		return skipped(checkServices, "%s", cmp.Or(a.Catalog.WhyNot, "they could not be read"))
	case len(s.Missing) > 0:
		fix := `the agent's log says why, under "failed to sync"; an agent that has just joined tries again within 30s`
		if a.Self.ACLs {
			fix = "give the agent a token with node:write on its name (acl.tokens.agent), and each service one with service:write; " +
				`the agent's log names what is denied, under "blocked by ACLs"`
		}
		return failed(checkServices, newFinding(cluster.CodeNotRegistered, a.name(),
			fmt.Sprintf("the catalog lacks %s that this agent has: %s", countServices(len(s.Missing)), listed(s.Missing, func(id string) string { return id })), fix))
	case s.Compared > 0:
		return passed(checkServices, "the catalog has this agent's %s", countServices(s.Compared))
	case s.Hidden > 0:
		return skipped(checkServices, "this agent's %s could not be compared; %s", countServices(s.Hidden), a.needCatalogToken())
	}
	return passed(checkServices, "this agent has none")
}

func countServices(n int) string { return cluster.Count(n, "service", "services") }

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

const recoveryFix = "set acl.tokens.agent_recovery (agent_master before Consul 1.11), and give that to ensure and watch with --token-file or --config-dir"

func (a *Agent) token() Result {
	switch a.Token {
	case TokenNone:
		return skipped(checkToken, "none was given; ensure needs the recovery token on the day that the agent has no server")
	case TokenUnknown:
		return skipped(checkToken, "no server could be asked whether it is the recovery token; pass --config-dir")
	case TokenDenied:
		return failed(checkToken, newFinding(cluster.CodeTokenCannotRejoin, a.name(),
			"the agent denies the token given to consul-join, so ensure and watch can't join with it; the agent's own was used here", recoveryFix))
	case TokenRecovery:
		return passed(checkToken, "it is the recovery token, which works without a server")
	case TokenOrdinary:
		return failed(checkToken, newFinding(cluster.CodeTokenCannotRejoin, a.name(),
			"the token given to consul-join is one that only a server can check, so it will be denied on the day that the agent has no server and must be joined", recoveryFix))
	default:
		return Result{}
	}
}
