package lookup

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/miekg/dns"
)

// sockets is process-wide, as the limit on descriptors is. Each question needs one.
var sockets = make(chan struct{}, 256)

// repeats lets one question at a time queue for another turn, so that a new one need not wait behind them all.
var repeats = make(chan struct{}, 1)

var errTurnOver = errors.New("another question needs the socket")

type destination struct {
	server netip.AddrPort
	tcp    bool
}

func (d destination) String() string {
	if d.tcp {
		return d.server.String() + " (TCP)"
	}
	return d.server.String()
}

// roundTrip asks until query is answered or ctx ends. While every socket is in
// use, questions take turns, so that silent names can't keep the others out.
// The turns grow, so that a slow server is heard in the end.
func roundTrip(ctx context.Context, to destination, query *dns.Msg) (*dns.Msg, error) {
	for turn := patience; ; turn *= 2 {
		if reply, err := takeTurn(ctx, to, query, turn); !errors.Is(err, errTurnOver) {
			return reply, err
		}
	}
}

func awaitSocket(ctx context.Context, again bool) error {
	take := func(from chan struct{}) error {
		select {
		case from <- struct{}{}:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if again {
		if err := take(repeats); err != nil {
			return err
		}
		defer func() { <-repeats }()
	}
	return take(sockets)
}

func takeTurn(ctx context.Context, to destination, query *dns.Msg, turn time.Duration) (*dns.Msg, error) {
	if err := awaitSocket(ctx, turn > patience); err != nil {
		return nil, err
	}
	defer func() { <-sockets }()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(turn):
				if len(sockets) == cap(sockets) {
					end(errTurnOver)
				}
			}
		}
	}()
	reply, err := send(ctx, to, query)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return reply, err
}

// send repeats a question over UDP on one socket, so that a late answer still counts.
func send(ctx context.Context, to destination, query *dns.Msg) (*dns.Msg, error) {
	client := dns.Client{Net: "udp", Timeout: time.Hour} // ctx is the limit
	if to.tcp {
		client.Net = "tcp"
	}
	conn, err := client.DialContext(ctx, to.server.String())
	if err != nil {
		return nil, err
	}
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)() // the client does not notice cancellation

	conn.UDPSize = dns.DefaultMsgSize
	// The wait stays short, since a server that comes back hears only the next question.
	for wait := patience; ; wait = 2 * patience {
		if !to.tcp {
			// Spread out, or a burst that overflowed the server would do so again.
			_ = conn.SetReadDeadline(time.Now().Add(wait + rand.N(wait/2)))
		}
		if err := conn.WriteMsg(query); err != nil {
			return nil, err
		}
		if reply, err := receive(conn, to, query); !errors.Is(err, os.ErrDeadlineExceeded) {
			return reply, err
		}
	}
}

// receive passes over a datagram that is not the answer, which may yet follow.
func receive(conn *dns.Conn, to destination, query *dns.Msg) (*dns.Msg, error) {
	for {
		reply, err := conn.ReadMsg()
		mine := reply != nil && reply.Id == query.Id
		switch {
		case errors.Is(err, io.EOF):
			return nil, errors.New("closed the connection without an answer")
		case reply == nil && !errors.Is(err, dns.ErrShortRead):
			return nil, err
		case mine && reply.Truncated && !to.tcp: // it may end in the middle of a record
			return reply, nil
		case mine && err == nil && answers(reply, query.Question[0]):
			return reply, nil
		case to.tcp:
			return nil, cmp.Or(err, errors.New("answered another question"))
		}
	}
}

func answers(reply *dns.Msg, question dns.Question) bool {
	if len(reply.Question) == 0 { // a refusal may leave it out
		return reply.Response && reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError
	}
	return reply.Response && reply.Question[0].Qtype == question.Qtype && strings.EqualFold(reply.Question[0].Name, question.Name)
}
