// Package consulapi speaks to an agent's HTTP API, and knows how Consul's
// versions differ there.
package consulapi

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Config is join.ClientConfig, which explains its fields.
type Config struct {
	Address, TokenFile, Token, BasicAuth          string
	AgentToken, RecoveryToken                     string
	CAFile, CAPath, CertFile, KeyFile, ServerName string
	InsecureSkipVerify                            bool
}

// Client reaches one agent. It uses no proxy and
// follows no redirect, since either would hand the token to someone else.
type Client struct {
	address   *url.URL // as the user knows it
	base      url.URL  // of the requests
	transport *http.Transport
	tokens    *tokenSource
	readers   *readTokens
	basicAuth string
}

// New checks a configuration and its files, without contacting the
// agent. Its error is an [*cluster.Failure].
func New(config Config) (*Client, error) {
	address, err := ParseAddress(cmp.Or(config.Address, "127.0.0.1"))
	if err != nil {
		return nil, err
	}
	tokens, tokenErr := newTokenSource(config.TokenFile, config.Token)
	if tokenErr != nil {
		return nil, tokenErr
	}
	if checkToken(config.AgentToken) != nil {
		config.AgentToken = "" // Consul can't use it either
	}
	c := &Client{
		address: address, base: *address, tokens: tokens, readers: newReadTokens(config), basicAuth: config.BasicAuth,
		// Compression would only cost time, on a connection within one host.
		transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 3, IdleConnTimeout: time.Minute, TLSHandshakeTimeout: 10 * time.Second},
	}

	if address.Scheme == "unix" {
		c.base = url.URL{Scheme: "http", Host: "localhost"}
		c.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", address.Path)
		}
	}
	// Whatever the scheme, so that a bad file never goes unnoticed.
	c.transport.TLSClientConfig, err = api.SetupTLSConfig(&api.TLSConfig{
		Address: config.ServerName, InsecureSkipVerify: config.InsecureSkipVerify,
		CAFile: config.CAFile, CAPath: config.CAPath, CertFile: config.CertFile, KeyFile: config.KeyFile,
	})
	if err != nil {
		return nil, cluster.Fail(cluster.ReasonUsage, "the TLS files can't be used: %v", err).
			WithHint("check --ca-file or --ca-path, and give --client-cert and --client-key together, as PEM files")
	}
	return c, nil
}

// Close releases the client's idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// bound gives a consul/api client whose calls end with ctx. Several of its
// methods take no context, and making one costs microseconds.
func (c *Client) bound(ctx context.Context) (*api.Client, error) {
	return api.NewClient(&api.Config{
		Address: c.base.String(), Scheme: c.base.Scheme, HttpClient: c.httpClient(ctx),
		// Any token here keeps consul/api from reading one from the environment.
		Token: "replaced in each request",
	})
}

// Self reads the agent's account of itself.
func (c *Client) Self(ctx context.Context) (cluster.Self, error) {
	client, err := c.bound(ctx)
	if err != nil {
		return cluster.Self{}, err
	}
	var reply selfReply
	if _, err := client.Raw().Query("/v1/agent/self", &reply, nil); err != nil {
		return cluster.Self{}, c.explain(ctx, err)
	}
	self := reply.self()
	if self.Name == "" || !self.Addr.IsValid() {
		return cluster.Self{}, c.notAnAgent("its answer names no member")
	}
	return self, nil
}

// Members reads a pool's member list. It makes its own request, because consul/api
// would hold the whole reply and a map of tags for each member in memory.
func (c *Client) Members(ctx context.Context, pool cluster.Pool) ([]cluster.Member, error) {
	endpoint := c.base.JoinPath("/v1/agent/members")
	if pool == cluster.WAN {
		endpoint.RawQuery = "wan=1"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := c.httpClient(ctx).Do(request)
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	members, err := decodeMembers(response.Body)
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	return members, nil
}

// Raft asks the status API for the leader and the peers.
func (c *Client) Raft(ctx context.Context) (cluster.Raft, error) {
	client, err := c.bound(ctx)
	if err != nil {
		return cluster.Raft{}, err
	}
	var peers []string
	peersErr := make(chan error, 1)
	go func() {
		var err error
		peers, err = client.Status().Peers()
		peersErr <- err
	}()
	leader, err := client.Status().Leader()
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
	// A zone is free text, which consul/api would put into the path as it is.
	if strings.ContainsAny(addr.Addr().Zone(), `/\`) {
		return cluster.Fail(cluster.ReasonJoinFailed, "the zone of %s is not an interface's name", addr)
	}
	client, err := c.bound(ctx)
	if err != nil {
		return err
	}
	if err := client.Agent().Join(addr.String(), pool == cluster.WAN); err != nil {
		return c.explainJoin(ctx, err)
	}
	return nil
}
