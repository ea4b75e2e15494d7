package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// The codes of this check.
var (
	CodeNotRegistered = report.Define(report.CodeInfo{
		Code: "not_registered", Severity: report.SeverityError, Passes: report.Restart,
		HiddenBy: slices.Concat(leftOut, []report.Code{report.CodeNotListed, CodeNodeIDMismatch, CodeRateLimited}),
		Causes:   "The catalog lacks this node, or a service or check that the agent holds or has in its files.",
		Fix: "Correct the token that the message names. After a change to the agent's files, " +
			"run `consul reload`.",
	})
	CodeInMaintenance = report.Define(report.CodeInfo{
		Code: "in_maintenance", Severity: report.SeverityWarning,
		Causes: "The node or a service is in maintenance mode, which outlasts a restart, so DNS leaves it out.",
		Fix:    "Run `consul maint -disable`.",
	})
	CodeNodeCheckFailing = report.Define(report.CodeInfo{
		Code: "node_check_failing", Severity: report.SeverityWarning,
		Causes: "A check that belongs to no service is critical, so Consul treats every service of this node as " +
			"failing.",
		Fix: "Fix what makes the check fail. If it is meant for one service, define it inside that service, " +
			"or give it a `service_id`.",
	})
)

const checkServices = "services"

// checkServices says whether the catalog has each service and check that the agent holds, or has in its files.
func (e *examination) checkServices(context.Context) Result {
	if e.Pool == cluster.WAN {
		return Result{}
	}
	c := e.catalog()
	s := c.services
	switch {
	case c.unknownToken != "":
		return Failed(checkServices, NewFinding(CodeNotRegistered, e.name(),
			fmt.Sprintf("the servers do not know the token in %s (ACL not found), so the agent can register nothing",
				c.unknownToken),
			fmt.Sprintf("set %s to the SecretID, not the AccessorID, of a token of this cluster with node:write on %s, "+
				"and reload", c.unknownToken, e.name())))
	case s == nil:
		return Skipped(checkServices, "%s", cmp.Or(c.whyNot, "the agent's services could not be read"))
	}
	findings := e.unregistered(s.Missing)
	if len(s.InMaintenance) > 0 {
		findings = append(findings, NewFinding(CodeInMaintenance, e.name(),
			"maintenance mode is on, which keeps services out of DNS and outlasts a restart; "+
				"it shows as the critical check "+Listed(s.InMaintenance, asText),
			"when the work is done, run consul maint -disable on this node. For a check named "+
				"_service_maintenance:ID, add -service ID"))
	}
	if len(s.FailingForNode) > 0 && e.self.Runtime.Services > 0 {
		findings = append(findings, NewFinding(CodeNodeCheckFailing, e.name(),
			"every service of this node is out of DNS, because a check of the whole node is critical: "+
				Listed(distinct(s.FailingForNode), asText),
			"fix what makes that check fail. If it is meant for one service, define it inside that service, "+
				"or give it a service_id"))
	}
	switch {
	case len(findings) > 0:
		return Failed(checkServices, findings...)
	case s.Hidden > 0:
		return Skipped(checkServices, "%d of this agent's %d services and checks could not be compared; %s",
			s.Hidden, s.Hidden+s.Compared, e.needCatalogToken(c))
	case len(s.Failing) > 0:
		return Passed(checkServices,
			"the catalog has all of this agent's services and checks; DNS leaves out those with a critical check: %s",
			Listed(distinct(s.Failing), asText))
	case s.Compared > 0:
		return Passed(checkServices, "the catalog has all of this agent's services and checks: %d", s.Compared)
	}
	return Passed(checkServices, "this agent has no services or checks")
}

// unregistered makes one finding for each cause, however many entries it hits.
func (e *examination) unregistered(missing []cluster.Unregistered) (findings []report.Finding) {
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
		entries, token := Listed(group, cluster.Unregistered.String), Listed(distinct(settings), asText)
		message := "registered with this agent, but missing from the catalog: " + entries
		fix := rightsToRegister(token)
		switch {
		case why == cluster.TokenUnknown:
			message = fmt.Sprintf("%s can't be registered: the servers do not know %s (ACL not found)", entries, token)
			fix = "replace that token with the SecretID of a token of this cluster, and run consul reload"
		case why == cluster.TokenDenied:
			message, fix = fmt.Sprintf("%s can't be registered: ACLs deny it to %s", entries, token),
				fix+". Then run consul reload"
		case why == cluster.NotLoaded:
			message = fmt.Sprintf("the agent has not loaded %s, "+
				"defined in %s", entries, Listed(distinct(files), asText))
			fix = "run consul reload; if it disappears again, deregister_critical_service_after or a call to the " +
				"API is removing it"
		case !e.self.ACLs && e.catalog().guarded:
			fix = "the servers enforce ACLs: set acl.enabled here too, and " + fix
		case !e.self.ACLs:
			fix = `search the agent's log for "sync"; if it shows no error, another program is deregistering them ` +
				"from the catalog"
		}
		findings = append(findings, NewFinding(CodeNotRegistered, e.name(), message, fix))
	}
	return findings
}

// rightsToRegister says how to let services and checks register, where they use the given token.
func rightsToRegister(token string) string {
	const rights = "service:write on the service (or node:write, for a check of the node)"
	const agentToken = ". Services do not use acl.tokens.agent, which needs only node:write on the node's name"
	if token == "acl.tokens.default" {
		return "in each definition, set token to one that has " + rights + ". Granting that to " + token +
			" also works, but gives it to every caller that has no token" + agentToken
	}
	return "grant " + rights + " to " + token + agentToken
}
