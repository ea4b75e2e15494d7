// Package gossip reads a pool from outside, at any member's gossip port. It
// needs no local agent, and leaves no trace in the pool.
package gossip

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/consul-join/consul-join/internal/unpack"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// Link reads a pool through memberlist's state exchange. The exchange
// leaves no trace as long as the list that this side sends is empty.
type Link struct{ conn *net.TCPConn }

// Dial opens a connection to a gossip port. An invalid from, or one of
// the other family, leaves that choice to the system.
func Dial(ctx context.Context, from netip.Addr, to netip.AddrPort) (*Link, error) {
	if from.Is4() != to.Addr().Is4() {
		from = netip.Addr{}
	}
	conn, err := new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPortFrom(from, 0), to)
	if err == nil {
		return &Link{conn}, nil
	}
	// By its words, because Windows has its own error numbers.
	if cause := cluster.RootCause(err).Error(); !strings.Contains(cause, "refused") {
		return nil, report.Fail(report.CodeDialFailed, "%s", cause)
	}
	return nil, report.Fail(report.CodeConnectionRefused, "connection refused")
}

// Close ends the connection.
func (l *Link) Close() error { return l.conn.Close() }

// Read implements [Conn].
func (l *Link) Read(ctx context.Context, keys [][]byte, sendClear bool) (cluster.Look, error) {
	sealer, err := newSealer(keys)
	if err != nil {
		return cluster.Look{}, err
	}
	reply := newReplyConn(ctx, l.conn, sealer)
	defer reply.release()
	var guest guest
	if err := guest.pushPull(reply, keys, sendClear); err != nil {
		return cluster.Look{}, cmp.Or(reply.err, err)
	}
	return cluster.Look{Departed: guest.departed(), Members: guest.members, EventClock: guest.serf.EventLTime}, nil
}

// pushPull has memberlist exchange state on conn, whose reply must be unwrapped already.
func (g *guest) pushPull(conn net.Conn, keys [][]byte, sendClear bool) (err error) {
	g.conn = conn
	config := memberlist.DefaultLANConfig()
	config.Name = "consul-join"
	config.Transport, config.Alive, config.Merge, config.Delegate = g, g, g, g
	config.ProbeInterval, config.GossipInterval, config.PushPullInterval = 0, 0, 0
	config.LogOutput = io.Discard
	config.GossipVerifyIncoming, config.GossipVerifyOutgoing = false, !sendClear
	if len(keys) > 0 {
		config.Keyring, err = memberlist.NewKeyring(keys, keys[0])
		if err != nil {
			return err
		}
	}
	list, err := memberlist.Create(config)
	if err != nil {
		return err
	}
	defer func() { _ = list.Shutdown() }()

	// The peer's bytes reach a decoder, so a panic there is its fault and no bug.
	panicked := cluster.Catch(func() { _, err = list.Join([]string{anyAddress}) })
	if panicked != nil {
		return errNotGossip
	}
	switch {
	case g.shown:
		return nil
	case strings.Contains(err.Error(), "crypt"):
		return wrongKey()
	}
	return errNotGossip
}

// anyAddress satisfies memberlist, which is handed the open connection whatever it dials.
const anyAddress = "127.0.0.1:1"

var (
	errNotGossip   = errors.New("its answer is not a member list")
	errOnlyLooking = errors.New("only looking")
)

func wrongKey() error {
	return report.Fail(report.CodeWrongGossipKey, "its gossip key is not this agent's")
}

// guest is a memberlist transport that never listens, and delegates that let
// no node in, itself included.
type guest struct {
	conn    net.Conn
	shown   bool
	members []cluster.Member
	serf    serfState
}

func (g *guest) NotifyAlive(*memberlist.Node) error { return errOnlyLooking }

func (g *guest) NotifyMerge(nodes []*memberlist.Node) error {
	g.shown, g.members = true, make([]cluster.Member, len(nodes))
	decoder := new(unpack.Decoder)
	for i, node := range nodes {
		ip, _ := netip.AddrFromSlice(node.Addr)
		status := cluster.StatusAlive // Serf shows a suspect as alive, too
		switch node.State {
		case memberlist.StateDead:
			status = cluster.StatusFailed
		case memberlist.StateLeft:
			status = cluster.StatusLeft
		default:
		}
		g.members[i] = decodeTags(decoder, node.Meta).Member(node.Name, netip.AddrPortFrom(ip.Unmap(), node.Port), status)
		g.members[i].Suspect = node.State == memberlist.StateSuspect
	}
	return nil // so that Serf's state follows; NotifyAlive still keeps each node out
}

// serfStateMark starts the state that Serf adds to the exchange.
const serfStateMark = 2

type serfState struct {
	EventLTime   uint64
	StatusLTimes map[string]uint64 // by name, for members in any state
	LeftMembers  []string
}

func (g *guest) MergeRemoteState(encoded []byte, _ bool) {
	var state serfState
	if hasKind(serfStateMark, encoded) && decodes(encoded[1:], &state) {
		g.serf = state
	}
}

func (g *guest) LocalState(bool) []byte          { return nil }
func (g *guest) NodeMeta(int) []byte             { return nil }
func (g *guest) NotifyMsg([]byte)                {}
func (g *guest) GetBroadcasts(int, int) [][]byte { return nil }

// serfTagsMark starts the metadata of a node that has Serf's tags.
const serfTagsMark = 255

func decodeTags(decoder *unpack.Decoder, meta []byte) cluster.Tags {
	var tags cluster.Tags
	if !hasKind(serfTagsMark, meta) || len(meta) > memberlist.MetaMaxSize {
		return tags
	}
	if _, err := decoder.Decode(meta[1:], &tags); err != nil {
		return cluster.Tags{}
	}
	return tags
}

func (g *guest) DialTimeout(string, time.Duration) (net.Conn, error) { return g.conn, nil }

func (g *guest) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return net.IPv4(127, 0, 0, 1), 1, nil
}

func (g *guest) WriteTo([]byte, string) (time.Time, error) {
	return time.Time{}, fmt.Errorf("no packets are sent: %w", errOnlyLooking)
}

func (g *guest) PacketCh() <-chan *memberlist.Packet { return nil }
func (g *guest) StreamCh() <-chan net.Conn           { return nil }
func (g *guest) Shutdown() error                     { return nil }
