package serverrpc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"net/rpc"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode"

	"github.com/hashicorp/go-msgpack/v2/codec"
	"go.uber.org/goleak"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

const someServer = "10.0.0.1:8300"

var anywhere netip.AddrPort

func msgpack(values ...any) []byte {
	var encoded bytes.Buffer
	for _, value := range values {
		codec.NewEncoder(&encoded, &codec.MsgpackHandle{}).MustEncode(value)
	}
	return encoded.Bytes()
}

var (
	header      = msgpack(rpc.Response{})
	leaderReply = msgpack(rpc.Response{}, someServer)
	statusReply = slices.Concat(leaderReply, msgpack(rpc.Response{}, []string{someServer}))
	wholeReply  = slices.Concat(statusReply, header, msgpack(map[string]any{"Servers": []map[string]string{{"ID": "id1", "Address": someServer}}}))
)

type hostile struct {
	reply []byte
	want  error
}

func hostileReplies() map[string]hostile {
	const fourGiB = "\xff\xff\xff\xff"
	const hugeTime = "\xc9" + fourGiB + "\xff"
	failed := msgpack(rpc.Response{Error: "no"})
	return map[string]hostile{
		"HTTP":                      {[]byte("HTTP/1.1 400 Bad Request\r\n\r\n"), ErrNotRPC},
		"a huge leader":             {slices.Concat(header, []byte("\xdb"+fourGiB), make([]byte, 1<<20)), ErrNotRPC},
		"four billion peers":        {slices.Concat(leaderReply, header, []byte("\xdd"+fourGiB), bytes.Repeat([]byte{0xa0}, 1<<20)), ErrNotRPC},
		"a huge header":             {slices.Concat([]byte("\xdf"+fourGiB), bytes.Repeat([]byte("\xa1x\x00"), 1<<20)), ErrNotRPC},
		"a huge extension":          {slices.Concat(failed, []byte("\xc9"+fourGiB+"\x01"), make([]byte, 1<<20)), ErrNotRPC},
		"a huge time in a header":   {[]byte("\x81\xa1x" + hugeTime), ErrNotRPC},
		"a huge time in an error":   {slices.Concat(failed, []byte(hugeTime)), ErrNotRPC},
		"a chain of extensions":     {slices.Concat([]byte("\x81\xa1x"), bytes.Repeat([]byte("\xc7\x00\x01"), 1<<20)), ErrNotRPC},
		"nesting without end":       {slices.Concat([]byte("\x81\xa1x"), bytes.Repeat([]byte{0x91}, 1<<20)), ErrNotRPC},
		"huge lists in an error":    {slices.Concat(failed, bytes.Repeat([]byte("\xdd"+fourGiB), 1<<16)), ErrNotRPC},
		"a leader that is a name":   {msgpack(rpc.Response{}, "\x1b[2Jconsul:8300"), ErrNotRPC},
		"a peer with text in it":    {slices.Concat(leaderReply, msgpack(rpc.Response{}, []string{"[fe80::1%\x1b[2J]:8300"})), ErrNotRPC},
		"an error for the terminal": {msgpack(rpc.Response{Error: strings.Repeat("\x1b[2J\n", 1000)}, nil), ErrDeclined},
	}
}

func printable(err error) bool {
	return len(err.Error()) < 1024 && !strings.ContainsFunc(err.Error(), unicode.IsControl)
}

func askWithin(t *testing.T, limit time.Duration, r Request) (cluster.Raft, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	return Ask(ctx, r)
}

const maxAllocatedMiB = 16

func TestAHostileReplyAboutATokenEndsInBoundedMemory(t *testing.T) {
	addr := netfault.Reply(t, anywhere, hostileReplies()["a huge time in a header"].reply).Addr()
	before := netfault.AllocatedMiB()
	_, err := KnowsToken(t.Context(), Request{Addr: addr}, "secret")
	if allocated := netfault.AllocatedMiB() - before; !errors.Is(err, ErrNotRPC) || allocated > maxAllocatedMiB {
		t.Errorf("got %v, with %d MiB allocated", err, allocated)
	}
}

func TestHostileRepliesEndInBoundedMemory(t *testing.T) {
	for name, c := range hostileReplies() {
		addr := netfault.Reply(t, anywhere, c.reply).Addr()
		before := netfault.AllocatedMiB()
		answer, err := askWithin(t, time.Minute, Request{Addr: addr, WantIDs: true})
		allocated := netfault.AllocatedMiB() - before
		t.Logf("%s: %.100v; %d MiB allocated", name, err, allocated)
		if !errors.Is(err, c.want) || !printable(err) || allocated > maxAllocatedMiB {
			t.Errorf("%s: got %v and error %q, with %d MiB allocated; want %v", name, answer, err, allocated, c.want)
		}
	}
	garbage := netfault.Garbage(t, anywhere).Addr()
	for files, want := range map[*TLS]error{nil: ErrNotRPC, {}: ErrTLS} {
		if _, err := askWithin(t, time.Minute, Request{Addr: garbage, TLS: files}); !errors.Is(err, want) {
			t.Errorf("garbage without end: got %v, want %v", err, want)
		}
	}
}

func TestSilenceIsNoAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		request Request
		want    error
	}{
		"a black hole":     {Request{Addr: netfault.BlackHole(t, anywhere).Addr()}, ErrDial},
		"a stall":          {Request{Addr: netfault.Stall(t, anywhere).Addr()}, ErrTimeout},
		"a stall in TLS":   {Request{Addr: netfault.Stall(t, anywhere).Addr(), TLS: &TLS{}}, ErrTimeout},
		"a leader, only":   {Request{Addr: netfault.Reply(t, anywhere, leaderReply).Addr()}, ErrTimeout},
		"half of an error": {Request{Addr: netfault.Reply(t, anywhere, msgpack(rpc.Response{Error: "no"})).Addr()}, ErrTimeout},
	} {
		if _, err := askWithin(t, 500*time.Millisecond, c.request); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestIDsThatNeverComeLeaveTheRestOfTheAnswer(t *testing.T) {
	answer, err := Ask(t.Context(), Request{Addr: netfault.Reply(t, anywhere, statusReply).Addr(), WantIDs: true})
	if err != nil || answer.Leader.String() != someServer || len(answer.Peers) != 1 || answer.PeerIDs != nil {
		t.Errorf("got %v and error %v", answer, err)
	}
}

func TestAskEndsWithItsContext(t *testing.T) {
	for _, files := range []*TLS{nil, {}} {
		stall := netfault.Stall(t, anywhere)
		running := goleak.IgnoreCurrent()
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			for stall.DataConns() == 0 {
				time.Sleep(time.Millisecond)
			}
			cancel()
		}()
		if _, err := Ask(ctx, Request{Addr: stall.Addr(), TLS: files}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		goleak.VerifyNone(t, running)
	}
}

func TestItDialsFromTheGivenAddress(t *testing.T) {
	consultest.NeedOwnIPs(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	seen := make(chan string, 1)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			seen <- conn.RemoteAddr().String()
			conn.Close()
		}
	}()
	from := consultest.NewAddr(t).Addr()
	if _, err := askWithin(t, time.Minute, Request{Addr: netip.MustParseAddrPort(listener.Addr().String()), From: from}); !errors.Is(err, ErrClosed) {
		t.Fatalf("got %v, want %v", err, ErrClosed)
	}
	if got := netip.MustParseAddrPort(<-seen).Addr(); got != from {
		t.Errorf("it came from %s, want %s", got, from)
	}
}

type panicking struct{}

func (panicking) Read([]byte) (int, error) { panic("in the decoder") }

func replay(t *testing.T, reply io.Reader) (cluster.Raft, error) {
	return newLine(&wire{Conn: netfault.Replay(reply)}).ask(t.Context(), Request{WantIDs: true})
}

func TestAReplyMayArriveByteByByte(t *testing.T) {
	answer, err := replay(t, iotest.DataErrReader(iotest.OneByteReader(bytes.NewReader(wholeReply))))
	if err != nil || answer.Leader.String() != someServer || !slices.Equal(answer.PeerIDs, []string{"id1"}) {
		t.Errorf("got %v and error %v", answer, err)
	}
}

func TestAPanicWhileDecodingIsAnError(t *testing.T) {
	if _, err := replay(t, panicking{}); !errors.Is(err, ErrNotRPC) {
		t.Errorf("got %v", err)
	}
}

func FuzzReply(f *testing.F) {
	f.Add(wholeReply)
	for _, c := range hostileReplies() {
		f.Add(c.reply[:min(len(c.reply), 200)])
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		before := netfault.AllocatedMiB()
		answer, err := replay(t, bytes.NewReader(reply))
		if allocated := netfault.AllocatedMiB() - before; allocated > maxAllocatedMiB {
			t.Fatalf("%d MiB allocated", allocated)
		}
		if err != nil {
			known := errors.Is(err, ErrNotRPC) || errors.Is(err, ErrClosed) || errors.Is(err, ErrDeclined)
			if !known || !printable(err) || answer.Leader.IsValid() || answer.Peers != nil {
				t.Fatalf("got %v and error %q", answer, err)
			}
		}
		invalid := func(addr netip.AddrPort) bool { return !addr.IsValid() }
		if slices.ContainsFunc(answer.Peers, invalid) || answer.PeerIDs != nil && len(answer.PeerIDs) != len(answer.Peers) {
			t.Fatalf("got %v", answer)
		}
	})
}
