package gossip

import (
	"bytes"
	"context"
	"errors"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/hashicorp/go-msgpack/v2/codec"
	"github.com/hashicorp/memberlist"
	"go.uber.org/goleak"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
	"github.com/consul-join/consul-join/testutil/netfault"
)

// peer is a node of today's memberlist, with a Consul server's tags.
type peer struct {
	memberlist.Delegate
	list *memberlist.Memberlist

	mu  sync.Mutex
	log bytes.Buffer
}

func (p *peer) NodeMeta(int) []byte {
	tags := map[string]string{"role": "consul", "dc": "dc2", "id": "id1", "expect": "3", "port": "8300", "wan_join_port": "8302", "build": "2.0.0"}
	return append([]byte{serfTagsMark}, msgpack(tags)...)
}
func (p *peer) LocalState(bool) []byte {
	return append([]byte{serfStateMark}, msgpack(map[string]any{"LTime": 9, "StatusLTimes": map[string]int{"s1": 4}, "EventLTime": 7})...)
}
func (p *peer) GetBroadcasts(int, int) [][]byte { return nil }

func (p *peer) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !bytes.Contains(line, []byte("[DEBUG]")) {
		p.log.Write(line)
	}
	return len(line), nil
}

func (p *peer) addr() netip.AddrPort { return netip.MustParseAddrPort(p.list.LocalNode().Address()) }

func msgpack(value any) []byte {
	var encoded []byte
	codec.NewEncoderBytes(&encoded, &codec.MsgpackHandle{}).MustEncode(value)
	return encoded
}

func newPeer(t *testing.T, key []byte) *peer {
	t.Helper()
	p := &peer{}
	config := memberlist.DefaultLANConfig()
	config.Name, config.BindAddr, config.BindPort = "s1", "127.0.0.1", 0
	config.SecretKey, config.Delegate, config.LogOutput = key, p, p
	var err error
	if p.list, err = memberlist.Create(config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.list.Shutdown() })
	return p
}

func look(ctx context.Context, addr netip.AddrPort, keys ...[]byte) ([]cluster.Member, error) {
	link, err := Dial(ctx, netip.Addr{}, addr)
	if err != nil {
		return nil, err
	}
	defer link.Close()
	look, err := link.Read(ctx, keys, false)
	return look.Members, err
}

func lookWithin(t *testing.T, limit time.Duration, addr netip.AddrPort, keys ...[]byte) ([]cluster.Member, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	return look(ctx, addr, keys...)
}

func TestALookReadsTodaysProtocolAndLeavesNoTrace(t *testing.T) {
	key := bytes.Repeat([]byte{1}, 32)
	for name, keys := range map[string][][]byte{"in the clear": nil, "encrypted": {key}} {
		t.Run(name, func(t *testing.T) {
			p := newPeer(t, bytes.Join(keys, nil))
			defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
			want := []cluster.Member{{Name: "s1", ID: "id1", Datacenter: "dc2", Addr: p.addr(), Status: cluster.StatusAlive,
				Role: report.RoleServer, Build: "2.0.0", Expect: 3, RPCPort: 8300, WANPort: 8302}}
			for range 50 {
				got, err := lookWithin(t, time.Minute, p.addr(), keys...)
				if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.AddrPort{})); err != nil || diff != "" {
					t.Fatalf("error %v, and (-want +got):\n%s", err, diff)
				}
			}
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.list.NumMembers() != 1 || p.log.Len() > 0 {
				t.Errorf("the peer has %d members, and logged:\n%s", p.list.NumMembers(), &p.log)
			}
		})
	}
}

func TestALookReadsTheEventClock(t *testing.T) {
	link, err := Dial(t.Context(), netip.Addr{}, newPeer(t, nil).addr())
	if err != nil {
		t.Fatal(err)
	}
	defer link.Close()
	if look, err := link.Read(t.Context(), nil, false); look.EventClock != 7 || err != nil {
		t.Errorf("got %d and %v, want 7", look.EventClock, err)
	}
}

func TestALookWithTheWrongKeySaysSo(t *testing.T) {
	key, other := bytes.Repeat([]byte{1}, 32), bytes.Repeat([]byte{2}, 32)
	for name, c := range map[string]struct {
		theirs []byte
		ours   [][]byte
	}{"another key": {key, [][]byte{other}}, "no key here": {key, nil}, "no key there": {nil, [][]byte{key}}} {
		if _, err := lookWithin(t, time.Minute, newPeer(t, c.theirs).addr(), c.ours...); err == nil || !strings.Contains(err.Error(), "gossip key") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestALookEndsWithItsContext(t *testing.T) {
	stall := netfault.Stall(t, netip.AddrPort{})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for stall.DataConns() == 0 {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	if _, err := look(ctx, stall.Addr()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if len(decodingTurn)+len(largeReplyTurn) > 0 {
		t.Error("the look kept a turn")
	}
}
