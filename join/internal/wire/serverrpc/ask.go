// Package serverrpc asks one Consul server about its Raft, on its RPC port. The
// answer is that server's own: it is not forwarded, and never waits for a leader.
package serverrpc

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Request says whom to ask, and how.
type Request struct {
	Addr netip.AddrPort // the server's RPC address
	From netip.Addr     // the source address, if it matters
	// Datacenter is the server's. Only WantIDs needs it.
	Datacenter string
	TLS        *TLS // nil is plain
	// WantIDs asks for PeerIDs, in the order of the peers. They come only from a
	// server that has a leader, and whose ACLs show them to anyone.
	WantIDs bool
}

// Each error of Ask is one of these kinds, and wraps its cause. Only a context
// that was cancelled comes back as its own error.
var (
	// ErrTLSFiles means that nothing was tried, for want of the files.
	ErrTLSFiles = errors.New("the TLS files can't be used")
	// ErrDial means that no connection was made, be it refused or timed out.
	ErrDial = errors.New("can't connect")
	// ErrTLS means that one side turned down the other's certificate, or that
	// the server has no TLS.
	ErrTLS = errors.New("TLS failed")
	// ErrClosed is how a server that demands TLS treats a plain request.
	ErrClosed = errors.New("it closed the connection without an answer")
	// ErrTimeout means that the deadline passed on an open connection.
	ErrTimeout = errors.New("it did not answer in time")
	// ErrDeclined means that the server answered with an error.
	ErrDeclined = errors.New("it declined to answer")
	// ErrNotRPC means that the reply was malformed, or too long.
	ErrNotRPC = errors.New("its answer is not a Consul server's")
)

// idsPatience bounds the one call that may wait, should the leader just have gone.
const idsPatience = time.Second

// Ask asks the server on one connection, and ends with ctx.
func Ask(ctx context.Context, r Request) (cluster.Raft, error) {
	line, err := Dial(ctx, r)
	if err != nil {
		return cluster.Raft{}, err
	}
	defer line.Close()
	return line.ask(ctx, r)
}

func (l *Line) ask(ctx context.Context, r Request) (cluster.Raft, error) {
	answer, err := l.status(ctx)
	if err == nil && r.WantIDs && answer.Leader.IsValid() {
		ctx, cancel := context.WithTimeout(ctx, idsPatience)
		defer cancel()
		answer.PeerIDs = l.peerIDs(ctx, r.Datacenter, answer.Peers)
	}
	return answer, err
}

// Progress asks the server how far it has come. That needs no token.
func (l *Line) Progress(ctx context.Context) (cluster.Progress, error) {
	asked := time.Now()
	stats, err := call[cluster.RaftStats](ctx, l, "Status.RaftStats", query{})
	if err != nil {
		return cluster.Progress{}, err
	}
	raft, err := l.status(ctx)
	return stats.Progress(asked, raft), err
}

// query is the arguments of every call. A server forwards a status call that
// names another datacenter, and answers one that names none.
type query struct {
	Datacenter string
	AllowStale bool
}

func (l *Line) status(ctx context.Context) (answer cluster.Raft, err error) {
	leader, err := call[string](ctx, l, "Status.Leader", query{})
	if err != nil {
		return cluster.Raft{}, err
	}
	if leader != "" {
		answer.Leader, err = parseAddr(leader)
		if err != nil {
			return cluster.Raft{}, err
		}
	}
	peers, err := call[[]string](ctx, l, "Status.Peers", query{})
	if err != nil {
		return cluster.Raft{}, err
	}
	for _, peer := range peers {
		addr, err := parseAddr(peer)
		if err != nil {
			return cluster.Raft{}, err
		}
		answer.Peers = append(answer.Peers, addr)
	}
	return answer, nil
}

type configuration struct {
	Servers []struct{ ID, Address string }
}

// peerIDs believes only a configuration of these very peers, since a server of
// another datacenter would forward the call to the one that is named.
func (l *Line) peerIDs(ctx context.Context, datacenter string, peers []netip.AddrPort) []string {
	args := query{Datacenter: datacenter, AllowStale: true}
	config, err := call[configuration](ctx, l, "Operator.RaftGetConfiguration", args)
	if err != nil {
		return nil
	}
	var ids []string
	var addrs []netip.AddrPort
	for _, server := range config.Servers {
		addr, err := parseAddr(server.Address)
		if err != nil || server.ID == "" {
			return nil
		}
		ids, addrs = append(ids, server.ID), append(addrs, addr)
	}
	if !slices.Equal(addrs, peers) {
		return nil
	}
	return ids
}

func parseAddr(text string) (netip.AddrPort, error) {
	addr, err := netip.ParseAddrPort(text)
	if err != nil || addr.Addr().Zone() != "" {
		return netip.AddrPort{}, fmt.Errorf("%w: %.60q is not an address", ErrNotRPC, text)
	}
	return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port()), nil
}
