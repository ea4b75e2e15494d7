package consultest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"
)

// Status is a member's state in a gossip pool.
type Status int

// The states, numbered as Consul numbers them. Absent is "not listed".
const (
	Absent Status = iota
	Alive
	Leaving
	Left
	Failed
)

func (s Status) String() string {
	return [...]string{"absent", "alive", "leaving", "left", "failed"}[s]
}

// Member is one entry of an agent's member list.
type Member struct {
	Name   string
	Addr   netip.AddrPort
	Status Status
}

// Pool is an agent's member list.
type Pool []Member

// Alive returns the sorted names of the members that are alive.
func (p Pool) Alive() []string {
	var names []string
	for _, m := range p {
		if m.Status == Alive {
			names = append(names, m.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Status returns the state of the member with that name.
func (p Pool) Status(name string) Status {
	for _, m := range p {
		if m.Name == name {
			return m.Status
		}
	}
	return Absent
}

func (a *Agent) makeClients() (err error) {
	a.transport = &http.Transport{}
	if a.cfg.HTTPS || a.cfg.CA != nil {
		if a.transport.TLSClientConfig, err = a.writeCertificates(); err != nil {
			return err
		}
	}
	scheme := "http"
	switch {
	case a.cfg.HTTPS:
		scheme = "https"
	case a.cfg.UnixSocket:
		a.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", a.SocketPath())
		}
	}
	// An idle connection would count as a leak in tests that look for leaks.
	a.transport.DisableKeepAlives = true
	client := func(token string) (*api.Client, error) {
		return api.NewClient(&api.Config{
			Address: a.HTTPAddr().String(), Scheme: scheme, Token: token, Transport: a.transport,
			HttpClient: &http.Client{Transport: a.transport, Timeout: 15 * time.Second},
		})
	}
	if a.management, err = client(ManagementToken); err != nil {
		return err
	}
	a.recovery, err = client(RecoveryToken)
	return err
}

// API is a client of this agent that holds the ManagementToken.
func (a *Agent) API() *api.Client { return a.management }

// Members is the agent's LAN pool.
func (a *Agent) Members() (Pool, error) { return a.members(false) }

// WANMembers is a server's WAN pool, where names are NODE.DATACENTER.
func (a *Agent) WANMembers() (Pool, error) { return a.members(true) }

func (a *Agent) members(wan bool) (Pool, error) {
	members, err := a.recovery.Agent().Members(wan)
	if err != nil {
		return nil, fmt.Errorf("members of %s: %w", a.Name(), err)
	}
	pool := make(Pool, len(members))
	for i, m := range members {
		ip, err := netip.ParseAddr(m.Addr)
		if err != nil {
			return nil, fmt.Errorf("members of %s: %w", a.Name(), err)
		}
		pool[i] = Member{Name: m.Name, Addr: netip.AddrPortFrom(ip, m.Port), Status: Status(m.Status)}
	}
	return pool, nil
}

// Leader is the RPC address of the leader, or "" where the agent knows of none.
func (a *Agent) Leader() string {
	leader, _ := a.recovery.Status().Leader() // an unjoined client answers with an error
	return leader
}

// Join has the agent join other's LAN pool, as `consul join` does.
func (a *Agent) Join(other *Agent) error { return a.join(other.LANAddr(), false) }

// JoinWAN has a server join other's WAN pool.
func (a *Agent) JoinWAN(other *Agent) error { return a.join(other.WANAddr(), true) }

func (a *Agent) join(addr netip.AddrPort, wan bool) error {
	a.ownJoins.Add(1)
	if err := a.recovery.Agent().Join(addr.String(), wan); err != nil {
		return fmt.Errorf("%s joins %s: %w", a.Name(), addr, err)
	}
	return nil
}

// NewToken creates an ACL token with the given policy rules, and returns its
// secret. The agent must have a leader.
func (a *Agent) NewToken(ctx context.Context, rules string) (string, error) {
	var secret string
	// ACLs start a moment after the election.
	err := Poll(ctx, func() error {
		policy, _, err := a.management.ACL().PolicyCreate(&api.ACLPolicy{Name: NewNodeID(), Rules: rules}, nil)
		if err != nil {
			return err
		}
		token, _, err := a.management.ACL().TokenCreate(&api.ACLToken{Policies: []*api.ACLLink{{ID: policy.ID}}}, nil)
		if err != nil {
			return err
		}
		secret = token.SecretID
		return nil
	})
	return secret, err
}
