package consulapi

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
)

// tokensTried bounds the reads for an agent whose services each have a token.
const tokensTried = 32

// shownEntries is what one token shows. ACLs filter the agent's lists and the catalog's alike.
type shownEntries struct {
	held, listed map[agent.Entry]bool
	failing      []string
	failingNode  []string // in the catalog
	seesNode     bool
	unknown      bool // to the servers
}

func isUnknownToken(err error) bool {
	status, _ := errors.AsType[api.StatusError](err)
	return isForbidden(err) && strings.Contains(status.Body, "ACL not found")
}

func (c *Client) entriesShownTo(ctx context.Context, node, token string) (shownEntries, error) {
	consul := c.consul(withToken(ctx, token))
	s := shownEntries{held: map[agent.Entry]bool{}, listed: map[agent.Entry]bool{}}
	var checks map[string]*api.AgentCheck
	var entry *api.CatalogNode
	var health api.HealthChecks
	services, err := consul.Agent().Services()
	if err == nil {
		checks, err = consul.Agent().Checks()
	}
	if err == nil && len(services)+len(checks) > 0 {
		entry, _, err = consul.Catalog().Node(node, fromAnyServer())
	}
	if err == nil && len(checks) > 0 {
		health, _, err = consul.Health().Node(node, fromAnyServer())
	}
	if isForbidden(err) {
		s.unknown = isUnknownToken(err)
		return s, nil
	}
	if err != nil {
		return s, c.explainStatus(ctx, err)
	}
	for id := range services {
		s.held[agent.Entry{ID: id}] = true
	}
	for id, check := range checks {
		s.held[agent.Entry{Check: true, ID: id}] = true
		if check != nil && check.Status == api.HealthCritical {
			s.failing = append(s.failing, id)
		}
	}
	if entry != nil {
		s.seesNode = true
		for id := range entry.Services {
			s.listed[agent.Entry{ID: id}] = true
		}
	}
	for _, check := range health {
		if check == nil {
			continue
		}
		s.listed[agent.Entry{Check: true, ID: check.CheckID}] = true
		isOfNode := check.ServiceID == "" && checks[check.CheckID] != nil && check.CheckID != api.NodeMaint
		if isOfNode && check.Status == api.HealthCritical {
			s.failingNode = append(s.failingNode, check.CheckID)
		}
	}
	return s, nil
}

// comparison gathers what several tokens show.
type comparison struct {
	shown  map[string]shownEntries // by token
	held   map[agent.Entry]bool
	listed map[agent.Entry]bool // has an entry only if some token shows both sides
}

func (m *comparison) add(token string, s shownEntries) {
	m.shown[token] = s
	for entry := range s.held {
		m.held[entry] = true
		if s.seesNode {
			m.listed[entry] = m.listed[entry] || s.listed[entry]
		}
	}
}

// Services compares what the agent holds, and what its files define, with the
// catalog. It tries one token after another until each entry is accounted for.
func (c *Client) Services(
	ctx context.Context, self *cluster.Self, defined []agent.Definition, nodeShown bool,
) (cluster.Services, error) {
	m := comparison{map[string]shownEntries{}, map[agent.Entry]bool{}, map[agent.Entry]bool{}}
	var services cluster.Services
	total := self.Runtime.Services + self.Runtime.Checks
	tokens, entries := c.readers.candidates("the catalog", c.tokens.tokenWithin(ctx)),
		map[agent.Entry]agent.Definition{}
	if self.ACLs && !nodeShown {
		tokens = nil // they could compare nothing, and a new client of Consul 1.7 logs a try without a token
	}
	for _, d := range defined {
		tokens, entries[d.Entry] = append(tokens, string(d.Token)), d
	}
	for _, token := range tokens {
		_, tried := m.shown[token]
		nothingMoreToSee := len(m.shown) > 0 && (!self.ACLs || m.allListed(total))
		if tried || len(m.shown) == tokensTried || nothingMoreToSee {
			continue
		}
		s, err := c.entriesShownTo(ctx, self.Name, token)
		if err != nil {
			return cluster.Services{}, err
		}
		m.add(token, s)
		services.Failing = append(services.Failing, s.failing...)
		services.FailingForNode = append(services.FailingForNode, s.failingNode...)
	}

	services.Compared = len(m.listed)
	if self.ACLs {
		services.Hidden = max(total-len(m.listed), 0)
	} else {
		services.Hidden, total = len(m.held)-len(m.listed), len(m.held) // no list of the agent's is filtered
	}
	for entry := range m.held {
		entries[entry] = cmp.Or(entries[entry], agent.Definition{Entry: entry})
		if entry.Check && (entry.ID == "_node_maintenance" || strings.HasPrefix(entry.ID, "_service_maintenance:")) {
			services.InMaintenance = append(services.InMaintenance, entry.ID)
		}
	}
	slices.Sort(services.InMaintenance)
	byName := func(a, b agent.Definition) int { return cmp.Compare(a.String(), b.String()) }
	for _, d := range slices.SortedFunc(maps.Values(entries), byName) {
		if why, missing := m.omission(d, len(m.held) >= total); missing {
			services.Missing = append(services.Missing, cluster.Unregistered{Definition: d, Why: why})
		}
	}
	return services, nil
}

func (m *comparison) allListed(total int) bool {
	return len(m.listed) >= total && !slices.Contains(slices.Collect(maps.Values(m.listed)), false)
}

func (m *comparison) omission(d agent.Definition, allSeen bool) (why cluster.Omission, missing bool) {
	listed, compared := m.listed[d.Entry]
	own, tried := m.shown[string(d.Token)]
	triedOwnToken := tried && d.File != ""
	switch {
	case listed:
		return 0, false
	case allSeen && !m.held[d.Entry]:
		return cluster.NotLoaded, true
	case triedOwnToken && own.unknown:
		return cluster.TokenUnknown, true
	case triedOwnToken && !own.held[d.Entry]:
		return cluster.TokenDenied, true // the right to write includes that to read
	}
	return cluster.NotSynced, compared
}
