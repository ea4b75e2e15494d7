package lookup

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"
)

// A question normally has its own socket, whose random port makes a forged
// answer hard to place. Under load, questions share. Queueing for a socket
// instead would let slow names hold up quick ones.
const (
	maxPrivateSockets  = 128
	questionsPerShared = 32
)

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

// sockets is process-wide, as the limit on descriptors is. Its lock also guards
// each socket's waiting and carried.
var sockets struct {
	sync.Mutex
	open     int
	sharable map[destination]*socket
}

// socket is a connection to one server. It closes when no question waits on it.
type socket struct {
	to      destination
	waiting map[uint16]*exchange // by message ID
	carried int
	close   context.CancelFunc

	conn      *dns.Conn // set before connected is closed
	connected chan struct{}
	err       error // set before broken is closed
	broken    chan struct{}
}

// exchange is one question that waits for its reply.
type exchange struct {
	id       uint16
	question dns.Question
	reply    chan *dns.Msg
}

// roundTrip sends query, again and again over UDP, until it is answered or ctx ends.
func roundTrip(ctx context.Context, to destination, query *dns.Msg) (*dns.Msg, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s, e := enlist(to, query.Question[0])
	defer s.release(e)
	query.Id = e.id

	connected := s.connected
	var resend <-chan time.Time
	for wait := patience; ; wait *= 2 {
		select {
		case <-connected:
			connected = nil
		case <-resend:
		case reply := <-e.reply:
			return reply, nil
		case <-s.broken:
			if len(e.reply) > 0 { // a server may answer and then hang up
				return <-e.reply, nil
			}
			return nil, s.err
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if err := s.conn.WriteMsg(query); err != nil {
			return nil, err
		}
		if !to.tcp {
			// Spread out, or a burst that overflowed the server would do so again.
			resend = time.After(wait + rand.N(wait/2))
		}
	}
}

func enlist(to destination, question dns.Question) (*socket, *exchange) {
	sockets.Lock()
	defer sockets.Unlock()
	s := sockets.sharable[to]
	if s == nil || sockets.open < maxPrivateSockets || s.carried >= questionsPerShared {
		ctx, cancel := context.WithCancel(context.Background())
		s = &socket{to: to, waiting: map[uint16]*exchange{}, close: cancel, connected: make(chan struct{}), broken: make(chan struct{})}
		go s.run(ctx)
		if sockets.sharable == nil {
			sockets.sharable = map[destination]*socket{}
		}
		sockets.sharable[to] = s
		sockets.open++
	}
	e := &exchange{id: dns.Id(), question: question, reply: make(chan *dns.Msg, 1)}
	for s.waiting[e.id] != nil {
		e.id = dns.Id()
	}
	s.waiting[e.id] = e
	s.carried++
	return s, e
}

func (s *socket) release(e *exchange) {
	sockets.Lock()
	delete(s.waiting, e.id)
	idle := len(s.waiting) == 0
	if idle {
		s.stopSharing()
	}
	sockets.Unlock()
	if !idle {
		return
	}
	// It counts as open until its descriptor is really gone.
	s.close()
	<-s.broken
	sockets.Lock()
	sockets.open--
	sockets.Unlock()
}

func (s *socket) stopSharing() {
	if sockets.sharable[s.to] == s {
		delete(sockets.sharable, s.to)
	}
}

func (s *socket) run(ctx context.Context) {
	s.err = s.receive(ctx)
	if errors.Is(s.err, io.EOF) {
		s.err = errors.New("closed the connection without an answer")
	}
	sockets.Lock()
	s.stopSharing()
	sockets.Unlock()
	close(s.broken)
}

func (s *socket) receive(ctx context.Context) error {
	network := "udp"
	if s.to.tcp {
		network = "tcp"
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, s.to.server.String())
	if err != nil {
		return err
	}
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	s.conn = &dns.Conn{Conn: conn, UDPSize: dns.DefaultMsgSize}
	close(s.connected)

	for {
		packed, err := s.conn.ReadMsgHeader(nil)
		if errors.Is(err, dns.ErrShortRead) {
			continue
		}
		if err != nil {
			return err
		}
		// A truncated reply may end in the middle of a record.
		if reply := new(dns.Msg); reply.Unpack(packed) == nil || reply.Truncated && !s.to.tcp {
			s.deliver(reply)
		}
	}
}

// deliver hands reply to its question. Anything else is stale or forged.
func (s *socket) deliver(reply *dns.Msg) {
	sockets.Lock()
	e := s.waiting[reply.Id]
	sockets.Unlock()
	if e == nil || !reply.Response {
		return
	}
	refusal := len(reply.Question) == 0 && reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError
	matches := len(reply.Question) == 1 && reply.Question[0].Qtype == e.question.Qtype &&
		strings.EqualFold(reply.Question[0].Name, e.question.Name)
	if matches || refusal {
		select {
		case e.reply <- reply:
		default: // the answer to a question that was sent twice
		}
	}
}
