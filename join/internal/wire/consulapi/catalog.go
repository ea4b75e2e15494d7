package consulapi

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// CatalogNode reads what the catalog has under a node name, from any server
// and without waiting for a leader.
func (c *Client) CatalogNode(ctx context.Context, name string) (node cluster.CatalogNode, err error) {
	err = c.readWithEitherToken(ctx, "the catalog", func(ctx context.Context) (bool, error) {
		node, err = c.readNode(ctx, name)
		return node.Found, err
	})
	return node, err
}

func (c *Client) readNode(ctx context.Context, name string) (cluster.CatalogNode, error) {
	// With ACLs it is one after the other, so that a token which is denied is denied once.
	readHealth := sync.OnceValues(func() (serfHealth, error) { return c.readSerfHealth(ctx, name) })
	if c.aclsOff.Load() {
		var early sync.WaitGroup
		defer early.Wait()
		early.Go(func() { _, _ = readHealth() })
	}
	var entry struct{ Node *struct{ ID, Address string } }
	leaderless, err := c.readStale(ctx, "/v1/catalog/node/", name, &entry)
	if err != nil || entry.Node == nil {
		return cluster.CatalogNode{}, err
	}
	health, err := readHealth()
	if err != nil {
		return cluster.CatalogNode{}, err
	}
	ip, _ := netip.ParseAddr(entry.Node.Address) // an invalid address matches nothing
	return cluster.CatalogNode{
		Found: true, ID: entry.Node.ID, IP: ip.Unmap(),
		Admitted: health.CheckID != "", Alive: health.Status == "passing", Leaderless: leaderless,
	}, nil
}

// serfHealth is the check that the leader keeps of a node.
type serfHealth struct{ CheckID, Status string }

func (c *Client) readSerfHealth(ctx context.Context, name string) (serfHealth, error) {
	var checks []serfHealth
	_, err := c.readStale(ctx, "/v1/health/node/", name, &checks)
	if i := slices.IndexFunc(checks, func(check serfHealth) bool { return check.CheckID == "serfHealth" }); i >= 0 {
		return checks[i], err
	}
	return serfHealth{}, err
}

// readStale reads from any server, and reports whether the one that answered knows no leader.
func (c *Client) readStale(ctx context.Context, path, name string, reply any) (leaderless bool, err error) {
	response, err := c.request(ctx, http.MethodGet, path+url.PathEscape(name)+"?stale")
	if err != nil {
		return false, err
	}
	defer func() { _ = response.Body.Close() }()
	return response.Header.Get("X-Consul-KnownLeader") == "false", decode(response.Body, reply)
}
