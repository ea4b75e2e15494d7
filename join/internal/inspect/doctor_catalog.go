package inspect

import (
	"cmp"
	"context"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/report"
)

func (e *examination) readCatalog(ctx context.Context) {
	c := &e.facts.Catalog
	api := apiOf(e.reader())
	switch {
	case api == nil:
		c.WhyNot = "this kind of agent does not show it"
		return
	case e.facts.API != nil:
		c.WhyNot = "the agent did not say who it is"
	case !e.status().works():
		c.WhyNot = "no leader answers through this agent"
	}
	if !e.status().works() {
		return
	}

	ctx, cancel := context.WithTimeout(ctx, probe.Limit)
	defer cancel()
	if e.facts.API == nil {
		c.NoAgentToken = e.node != nil && !api.HasAgentToken()
		e.compareWithCatalog(ctx, api)
	}
	// Where all is in the catalog, a token that is unknown has been replaced through the API.
	complete := c.Services != nil && c.Services.Hidden+len(c.Services.Missing) == 0
	if !complete && e.node != nil && api.AgentTokenIsUnknown(ctx) {
		c.UnknownToken = cmp.Or(e.node.AgentTokenSetting, "acl.tokens.agent")
	}
}

func (e *examination) compareWithCatalog(ctx context.Context, api *consulapi.Client) {
	c, self := &e.facts.Catalog, &e.facts.Self
	switch node, err := api.CatalogNode(ctx, self.Name); {
	case err == nil:
		c.Node, c.Guarded = &node, self.ACLs || !node.Found && e.hidesTheServers(ctx, api)
	case report.AsFailure(err, report.CodeAgentUnreachable).Reason == report.CodeAccessDenied:
		c.Denied, c.Guarded = true, true
	default:
		c.WhyNot = err.Error()
		return
	}
	var defined []cluster.Definition
	if e.node != nil {
		defined = e.node.Defined
	}
	if services, err := api.Services(ctx, self, defined, c.Node != nil && c.Node.Found); err != nil {
		c.WhyNot = err.Error()
	} else if !c.Denied || len(services.Missing) > 0 {
		c.Services = &services
	}
}

// hidesTheServers shows ACLs that the agent knows nothing of: a catalog has every server, unless they are hidden.
func (e *examination) hidesTheServers(ctx context.Context, api *consulapi.Client) bool {
	for _, server := range cluster.First(witnessesAsked, cluster.AliveServers(e.own.Members)) {
		if node, _ := api.CatalogNode(ctx, server.Name); node.Found {
			return false
		}
	}
	return true
}
