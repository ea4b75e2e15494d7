// Package consulapi speaks to an agent's HTTP API through consul/api, and knows how
// Consul's versions differ there. Its own transport lies beneath consul/api, to add
// contexts and limits, and to keep out proxies, redirects and the environment.
package consulapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/consul-join/consul-join/join/internal/cluster"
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
	aclsOff   *atomic.Bool // as the agent last said
}

// New checks a configuration and its files, without contacting the
// agent. Its error is an [*report.Error].
func New(ctx context.Context, config Config) (*Client, error) {
	return newClient(ctx, config, new(tls.Config))
}

func newClient(ctx context.Context, config Config, baseTLS *tls.Config) (*Client, error) {
	prepareDecoding()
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
	d, err := newDialer(ctx, address, config, baseTLS)
	if err != nil {
		return nil, err
	}
	c := &Client{
		address: address, base: *address, dialer: d, transport: d.transport(),
		aclsOff: new(atomic.Bool),
		tokens:  tokens, readers: newReadTokens(config), basicAuth: config.BasicAuth,
	}
	if address.Scheme == "unix" {
		c.base = url.URL{Scheme: "http", Host: "localhost"}
	}
	return c, nil
}

// Close releases the client's idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Raft asks the status API for the leader and the peers.
func (c *Client) Raft(ctx context.Context) (cluster.Raft, error) {
	status := c.consul(ctx).Status()
	var peers []string
	var peersErr error
	var asking sync.WaitGroup
	asking.Go(func() { peers, peersErr = status.Peers() })
	leader, err := status.Leader()
	asking.Wait()
	if err := cmp.Or(err, peersErr); err != nil {
		return cluster.Raft{}, c.explainStatus(ctx, err)
	}

	raft := cluster.Raft{Leader: parseAddrPort(leader)}
	for _, peer := range peers {
		raft.Peers = append(raft.Peers, parseAddrPort(peer))
	}
	return raft, nil
}
