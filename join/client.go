package join

import (
	"context"
	"net"
	"net/url"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
)

// ClientConfig says how to reach an agent's HTTP API. No environment variable
// fills it in.
type ClientConfig struct {
	// Address is any form that [ParseAgentAddress] reads. Empty means
	// 127.0.0.1:8500, with TryIPv6Loopback.
	Address string
	// TokenFile is read for every request, so a rotated token is picked up.
	TokenFile string
	// Token is used when there is no TokenFile, or it is blank.
	Token string
	// BasicAuth is "user" or "user:password", for a proxy in front of the agent.
	BasicAuth string
	// AgentToken is the agent's own. It is used only to read from the servers,
	// where the token in use is denied.
	AgentToken string
	// RecoveryToken, where it is known, is never sent on to the servers, which
	// would deny it and log an error. To use it, give it as Token too.
	RecoveryToken string

	CAFile, CAPath     string
	CertFile, KeyFile  string
	ServerName         string
	InsecureSkipVerify bool
	// SystemRootsToo trusts the system's authorities beside CAFile or CAPath.
	SystemRootsToo bool
	// TryIPv6Loopback tries ::1 when Address is at 127.0.0.1 and nothing listens there.
	TryIPv6Loopback bool
}

// Client reaches an agent through its HTTP API. It uses no proxy and
// follows no redirect, since either would hand the token to someone else.
type Client struct{ api *consulapi.Client }

// NewClient checks a configuration and its files, without contacting the
// agent. Its error is an [*Error].
func NewClient(config ClientConfig) (*Client, error) {
	return NewClientContext(context.Background(), config)
}

// NewClientContext is [NewClient], and gives up on a file that has not ended
// when ctx does, or that stalls for 3 seconds. The client outlives ctx.
func NewClientContext(ctx context.Context, config ClientConfig) (*Client, error) {
	client, err := consulapi.New(ctx, consulapi.Config(config))
	if err != nil {
		return nil, err
	}
	return &Client{client}, nil
}

// NewClientFromAPI is [NewClient] for a program that already configures consul/api.
// It takes the address, the token, the basic authentication and the TLS settings,
// those of the configuration's [net/http.Transport] too, and leaves config as it is.
//
// An empty field stays empty: pass [api.DefaultConfig] to have the CONSUL_* variables.
// A token file is read for every request. The client makes its own connections, so a
// proxy, a dialer or a RoundTripper in config is not used. Nor are Datacenter,
// Namespace and Partition, since every call is about the agent itself.
func NewClientFromAPI(config *api.Config) (*Client, error) {
	client, err := consulapi.NewFromAPI(context.Background(), config)
	if err != nil {
		return nil, err
	}
	return &Client{client}, nil
}

// ParseAgentAddress reads the address of an agent's API: host:port, a bare
// host (port 8500), an http or https URL, a unix:// URL, or a socket's path.
// The result's scheme is http, https or unix. Its error is an [*Error].
func ParseAgentAddress(text string) (*url.URL, error) {
	return consulapi.ParseAddress(text)
}

// SetGuard has guard asked about each new connection, before a token or a
// certificate is sent on it. After an error the agent counts as unreachable.
// Call it before the client is used.
func (c *Client) SetGuard(guard func(ctx context.Context, peer net.Addr) error) {
	c.api.SetGuard(guard)
}

// Close releases the client's idle connections.
func (c *Client) Close() { c.api.Close() }

// Shutdown is Close, and waits until the agent has finished with every request,
// cancelled ones too, or ctx ends. Call it before a program exits beside an agent
// that may be leaving: a broken connection can cut that leave short.
func (c *Client) Shutdown(ctx context.Context) { c.api.Shutdown(ctx) }

// agent keeps a nil Client nil.
func (c *Client) agent() cluster.Agent {
	if c == nil {
		return nil
	}
	return c.api
}
