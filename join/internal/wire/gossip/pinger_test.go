package gossip

import (
	"bytes"
	"context"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/hashicorp/memberlist"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

var localhost = netip.MustParseAddr("127.0.0.1")

func newPinger(t *testing.T, keys ...[]byte) *Pinger {
	t.Helper()
	p, err := NewPinger(localhost, keys)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// listenUDP is a port that receives, and never answers.
func listenUDP(t *testing.T) (*net.UDPConn, netip.AddrPort) {
	t.Helper()
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(localhost, 0)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn, netip.MustParseAddrPort(conn.LocalAddr().String())
}

func TestPingsSpeakTodaysProtocol(t *testing.T) {
	for name, keys := range map[string][][]byte{"in the clear": nil, "encrypted": {bytes.Repeat([]byte{1}, 32)}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			member, pinger := newPeer(t, bytes.Join(keys, nil)), newPinger(t, keys...)
			_, silent := listenUDP(t)
			s1 := &cluster.Member{Name: "s1", Addr: member.addr()}
			for what, c := range map[string]struct{ got, want cluster.Echo }{
				"small":                       {pinger.Ping(t.Context(), s1), cluster.EchoHeard},
				"full-sized":                  {pinger.PingFullSize(t.Context(), s1), cluster.EchoHeard},
				"through it, to itself":       {pinger.PingThrough(t.Context(), s1, s1), cluster.EchoHeard},
				"through it, to a dead place": {pinger.PingThrough(t.Context(), s1, &cluster.Member{Name: "x", Addr: silent}), cluster.EchoLost},
			} {
				if c.got != c.want {
					t.Errorf("%s: got %d, want %d", what, c.got, c.want)
				}
			}
			if n := member.list.NumMembers(); n != 1 {
				t.Errorf("the pool has %d members after the pings", n)
			}
		})
	}
}

func TestAPingFindsItsAckAmongCompressedNews(t *testing.T) {
	config := memberlist.DefaultLANConfig()
	// Its own alive message is queued, and so long a name is worth compressing.
	config.Name, config.BindAddr, config.BindPort, config.LogOutput = strings.Repeat("node", 100), localhost.String(), 0, &peer{}
	list, err := memberlist.Create(config)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = list.Shutdown() }()
	conn, _ := listenUDP(t)
	if _, err := conn.WriteToUDPAddrPort(sealer{}.packet(kindPing, request{SeqNo: 7}, 0), netip.AddrPortFrom(localhost, list.LocalNode().Port)); err != nil {
		t.Fatal(err)
	}
	packet := make([]byte, maxPacketBytes)
	n, err := conn.Read(packet)
	if reply, found := pongIn(packet[:n]); err != nil || packet[0] != kindCompressed || !found || reply != (pong{7, true}) {
		t.Errorf("got %v and %v from a packet of kind %d", reply, err, packet[0])
	}
}

func TestAFullSizedPingIsAsLargeAsConsuls(t *testing.T) {
	for _, keys := range [][][]byte{nil, {bytes.Repeat([]byte{1}, 16)}} {
		s, err := newSealer(keys)
		if got := len(s.packet(kindPing, request{SeqNo: 1}, cluster.FullPacket)); err != nil || got != memberlist.DefaultLANConfig().UDPBufferSize {
			t.Errorf("with %d keys it has %d bytes (%v)", len(keys), got, err)
		}
	}
}

func TestAPingThatIsCutShortProvesNothing(t *testing.T) {
	_, silent := listenUDP(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := newPinger(t).Ping(ctx, &cluster.Member{Addr: silent}); got != cluster.EchoUntried {
		t.Errorf("got %d", got)
	}
}

func TestMalformedPacketsHoldNoReply(t *testing.T) {
	nested := append(bytes.Repeat([]byte{kindChecksum, 0, 0, 0, 0}, 50), sealer{}.packet(kindAck, request{SeqNo: 1}, 0)...)
	for _, packet := range [][]byte{nil, {kindAck}, {kindAck, 0xc1}, {kindCompound, 200, 1}, {kindCompressed, 0x81}, {kindChecksum, 1}, nested} {
		if reply, found := pongIn(packet); found {
			t.Errorf("%x gave %v", packet, reply)
		}
	}
}
