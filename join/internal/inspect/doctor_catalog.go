package inspect

import (
	"context"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/consulapi"
	"github.com/consul-join/consul-join/join/internal/probe"
)

// syncPatience is for an agent to write its services, which it puts off by up to 3s after a join.
const syncPatience = 3500 * time.Millisecond

func (e *examination) readCatalog(ctx context.Context) {
	c, self := &e.facts.Catalog, &e.facts.Self
	api := apiOf(e.reader())
	switch {
	case e.facts.API != nil:
		c.WhyNot = "the agent did not say who it is"
		return
	case api == nil:
		c.WhyNot = "this kind of agent does not show it"
		return
	case !e.status().works():
		c.WhyNot = "no leader answers through this agent"
		return
	}

	c.NoAgentToken = e.node != nil && !api.HasAgentToken()
	read := func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, probe.Limit)
		defer cancel()
		node, err := api.CatalogNode(ctx, self.Name)
		if err != nil {
			return err
		}
		c.Node, c.Guarded = &node, self.ACLs || !node.Found && e.hidesTheServers(ctx, api)
		services, err := api.Services(ctx, self.Name)
		if err == nil {
			c.Services = &services
		}
		return err
	}
	settle(ctx, syncPatience, func() bool {
		switch err := read(); {
		case err == nil:
			return !c.Node.Found && c.Guarded || c.Node.Alive && c.Node.ID == self.ID && c.Node.IP == self.Addr.Addr() && len(c.Services.Missing) == 0
		case cluster.AsFailure(err, cluster.ReasonAgentUnreachable).Reason == cluster.ReasonAccessDenied:
			c.Denied, c.Guarded = true, true
		default:
			c.WhyNot = err.Error()
		}
		return true
	})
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
