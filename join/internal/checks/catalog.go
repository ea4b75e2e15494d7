package checks

import (
	"cmp"
	"context"
	"fmt"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/report"
)

// The codes of this check.
var (
	CodeNodeIDMismatch = report.Define(report.CodeInfo{
		Code: "node_id_mismatch", Severity: report.SeverityError,
		HiddenBy: leftOut,
		Causes:   "The catalog has this name under another ID, as after re-imaging a host, and refuses its services.",
		Fix: "Put the old node ID back. Or stop the agent, run `consul force-leave -prune NAME` on another, " +
			"and start it again.",
	})
)

// leftOut are the causes for which the cluster does not count an agent.
var leftOut = []report.Code{
	report.CodeSplitBrain, CodeAdvertiseUnreachable, report.CodeWrongGossipKey, report.CodeNameConflict,
}

const checkCatalog = "catalog"

// catalogView is what the servers have of the agent. A part that could not be read is nil.
type catalogView struct {
	node     *cluster.CatalogNode
	services *cluster.Services
	whyNot   string
	// guarded is set where the servers enforce ACLs, so that what is not shown may be there.
	guarded bool
	// unknownToken names the setting of the agent's own token, if the servers do not know that.
	unknownToken string
}

// checkCatalog says whether the catalog has this node, under its ID.
func (e *examination) checkCatalog(context.Context) Result {
	if e.Pool == cluster.WAN {
		return Result{}
	}
	c := e.catalog()
	switch node := c.node; {
	case node == nil:
		return Skipped(checkCatalog, "%s", c.whyNot)
	case !node.Found && c.guarded:
		return Skipped(checkCatalog, "the catalog lacks this node, or ACLs hide it; %s", e.needCatalogToken(c))
	case !node.Found:
		return Failed(checkCatalog, NewFinding(CodeNotRegistered, e.name(), "the catalog has no node "+e.self.Name,
			"the leader should add every alive member. To see why it can't, "+
				`search the leader's log for "failed to reconcile member"`))
	case node.ID != "" && node.ID != e.self.ID:
		f := NewFinding(CodeNodeIDMismatch, e.name(),
			fmt.Sprintf("the catalog has %s under the old node ID %s, and this agent has the new ID %s, so the "+
				"servers refuse its services",
				e.self.Name, node.ID, e.self.ID),
			"put the old ID back into the file node-id in the data directory (or the setting node_id), "+
				"and restart the agent. Or, to keep the new ID:")
		f.Steps = []report.Step{
			{Text: "Stop this agent."},
			{Text: "On any other agent, remove the old node:", Verbatim: "consul force-leave -prune " + shellWord(e.self.Name)},
			{Text: "Start this agent again."},
		}
		return Failed(checkCatalog, f)
	}
	return Passed(checkCatalog, "the catalog has this node, with the right node ID")
}

// needCatalogToken says what would let the catalog be read, and what the want of it suggests.
func (e *examination) needCatalogToken(c *catalogView) string {
	const pass = "pass a token with node:read and service:read"
	switch {
	case c.guarded && !e.self.ACLs:
		return pass + ". The servers enforce ACLs and this agent has acl.enabled off, " +
			"which often keeps its services out of the catalog"
	case e.Profile.Known() && !e.Agent.HasAgentToken():
		return pass + ". The agent's files give it no token (acl.tokens.agent), " +
			"which often keeps its services out of the catalog"
	}
	return pass
}

func (e *examination) readCatalog(ctx context.Context) *catalogView {
	c := new(catalogView)
	if e.apiFailure != nil {
		c.whyNot = whoUnknown
	}
	if !e.status().leaderAnswers() {
		c.whyNot = cmp.Or(c.whyNot, noLeaderAnswers)
		return c
	}
	reader := e.reader()
	ctx, cancel := context.WithTimeout(ctx, observe.Limit)
	defer cancel()
	if e.apiFailure == nil {
		e.compareWithCatalog(ctx, c)
	}
	// Where all is in the catalog, a token that is unknown has been replaced through the API.
	complete := c.services != nil && c.services.Hidden+len(c.services.Missing) == 0
	if !complete && e.Profile.Known() && reader.AgentTokenIsUnknown(ctx) {
		c.unknownToken = e.Profile.Tokens.OwnSetting()
	}
	return c
}

func (e *examination) compareWithCatalog(ctx context.Context, c *catalogView) {
	node, err := e.reader().CatalogNode(ctx, e.self.Name)
	denied := err != nil && consulapi.IsDenial(err)
	switch {
	case err == nil:
		c.node, c.guarded = &node, e.self.ACLs || !node.Found && e.catalogHidesTheServers(ctx)
	case denied:
		c.guarded = true
		c.whyNot = "ACLs deny reading the catalog; " + e.needCatalogToken(c)
	default:
		c.whyNot = err.Error()
		return
	}
	var defined []agent.Definition
	if e.Profile.Known() {
		defined = e.Profile.Definitions
	}
	services, err := e.reader().Services(ctx, &e.self, defined, node.Found)
	if err != nil {
		c.whyNot = cmp.Or(c.whyNot, err.Error())
	} else if !denied || len(services.Missing) > 0 {
		c.services = &services
	}
}

// catalogHidesTheServers shows ACLs that the agent knows nothing of: a catalog has every server, unless they
// are hidden.
func (e *examination) catalogHidesTheServers(ctx context.Context) bool {
	const serversTried = 2
	for _, server := range cluster.First(serversTried, e.own.servers()) {
		node, _ := e.reader().CatalogNode(ctx, server.Name)
		if node.Found {
			return false
		}
	}
	return true
}
