// Package consulapi speaks to an agent's HTTP API, and knows how Consul's
// versions differ there. It does without consul/api, which takes settings from
// the environment, reads files without a limit, and escapes no path.
package consulapi

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// Config is join.ClientConfig, which explains its fields.
type Config struct {
	Address, TokenFile, Token, BasicAuth          string
	AgentToken, RecoveryToken                     string
	CAFile, CAPath, CertFile, KeyFile, ServerName string
	InsecureSkipVerify, SystemRootsToo            bool
	TryIPv6Loopback                               bool
}

// Client reaches one agent. It uses no proxy and
// follows no redirect, since either would hand the token to someone else.
type Client struct {
	address   *url.URL // as the user knows it
	base      url.URL  // of the requests
	dialer    *dialer
	transport *http.Transport
	tokens    *tokenSource
	readers   *readTokens
	basicAuth string
	lanSize   *atomic.Int64 // as the agent last gave it
	aclsOff   *atomic.Bool  // the same
}

// New checks a configuration and its files, without contacting the
// agent. Its error is an [*cluster.Error].
func New(ctx context.Context, config Config) (*Client, error) {
	address, err := ParseAddress(cmp.Or(config.Address, defaultHost))
	if err != nil {
		return nil, err
	}
	tokens, tokenErr := newTokenSource(ctx, config.TokenFile, config.Token)
	if tokenErr != nil {
		return nil, tokenErr
	}
	if checkToken(config.AgentToken) != nil {
		config.AgentToken = "" // Consul can't use it either
	}
	d, err := newDialer(ctx, address, config)
	if err != nil {
		return nil, err
	}
	c := &Client{
		address: address, base: *address, dialer: d, transport: d.transport(),
		lanSize: new(atomic.Int64), aclsOff: new(atomic.Bool),
		tokens: tokens, readers: newReadTokens(config), basicAuth: config.BasicAuth,
	}
	if address.Scheme == "unix" {
		c.base = url.URL{Scheme: "http", Host: "localhost"}
	}
	return c, nil
}

// Close releases the client's idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Members reads a pool's member list.
func (c *Client) Members(ctx context.Context, pool cluster.Pool) ([]cluster.Member, error) {
	response, err := c.request(ctx, http.MethodGet, membersPath+poolQuery(pool))
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	var expected int
	if pool == cluster.LAN {
		expected = int(c.lanSize.Load())
	}
	members, err := decodeMembers(response.Body, expected)
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	return members, nil
}

func poolQuery(pool cluster.Pool) string {
	if pool == cluster.WAN {
		return "?wan=1"
	}
	return "" // any value would mean the WAN
}

// Raft asks the status API for the leader and the peers.
func (c *Client) Raft(ctx context.Context) (cluster.Raft, error) {
	var leader string
	var peers []string
	peersErr := make(chan error, 1)
	go func() { peersErr <- c.readJSON(ctx, "/v1/status/peers", &peers) }()
	err := c.readJSON(ctx, "/v1/status/leader", &leader)
	if err = cmp.Or(err, <-peersErr); err != nil {
		return cluster.Raft{}, c.explainStatus(ctx, err)
	}

	raft := cluster.Raft{Leader: parseAddrPort(leader)}
	for _, peer := range peers {
		raft.Peers = append(raft.Peers, parseAddrPort(peer))
	}
	return raft, nil
}

// Join has the agent join an address.
func (c *Client) Join(ctx context.Context, pool cluster.Pool, addr netip.AddrPort) error {
	// A zone is free text, and the agent unescapes a path before it routes it.
	if strings.ContainsAny(addr.Addr().Zone(), `/\`) {
		return report.Fail(report.CodeJoinFailed, "the zone of %s is not an interface's name", addr)
	}
	response, err := c.request(ctx, http.MethodPut, "/v1/agent/join/"+url.PathEscape(addr.String())+poolQuery(pool))
	if err != nil {
		return c.explainJoin(ctx, err)
	}
	_ = response.Body.Close()
	return nil
}
