package gossip

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// PingPatience is how long a ping and its repeats wait for an answer.
const PingPatience = 2 * time.Second

// pingPauses follow each send. Sends are few, because an ack carries a
// member's news and uses up one of its chances to spread it.
var pingPauses = [...]time.Duration{400 * time.Millisecond, 800 * time.Millisecond, PingPatience - 1200*time.Millisecond}

// Pinger sends gossip's UDP pings from one socket, and is safe for concurrent
// use. A ping with the pool's key leaves nothing in any log.
type Pinger struct {
	conn    *net.UDPConn
	sealer  sealer
	reading sync.WaitGroup

	mu      sync.Mutex
	seqNo   uint32
	waiting map[uint32]chan<- pong
}

// NewPinger opens a socket at from, or at any address if that is invalid. keys
// is empty for a pool without encryption. The caller must Close it.
func NewPinger(from netip.Addr, keys [][]byte) (*Pinger, error) {
	sealer, err := newSealer(keys)
	if err != nil {
		return nil, err
	}
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(from, 0)))
	if err != nil {
		return nil, err
	}
	p := &Pinger{conn: conn, sealer: sealer, seqNo: rand.Uint32(), waiting: map[uint32]chan<- pong{}}
	p.reading.Go(p.read)
	return p, nil
}

// Close releases the socket.
func (p *Pinger) Close() {
	_ = p.conn.Close()
	p.reading.Wait()
}

// Ping pings whichever member is now at a member's address.
func (p *Pinger) Ping(ctx context.Context, to *cluster.Member) cluster.Echo {
	return p.exchange(ctx, to, kindPing, request{}, 0)
}

// PingFullSize is Ping with the largest packet that Consul sends.
func (p *Pinger) PingFullSize(ctx context.Context, to *cluster.Member) cluster.Echo {
	return p.exchange(ctx, to, kindPing, request{}, cluster.FullPacket)
}

// PingThrough has a relay ping a target. The answer is lost too
// where the relay can't be reached, so ping that as well.
//
// The relay's pool must have the target already: its ack carries its news, and
// would make it a member.
func (p *Pinger) PingThrough(ctx context.Context, relay, target *cluster.Member) cluster.Echo {
	ping := request{Node: target.Name, Target: target.Addr.Addr().AsSlice(), Port: target.Addr.Port(), Nack: true}
	return p.exchange(ctx, relay, kindIndirectPing, ping, 0)
}

func (p *Pinger) exchange(ctx context.Context, to *cluster.Member, kind byte, r request, size int) cluster.Echo {
	pongs := make(chan pong, len(pingPauses))
	r.SeqNo, r.SourceNode = p.expect(pongs), to.Name
	defer p.forget(r.SeqNo)

	nacks := 0
	for _, pause := range pingPauses {
		if _, err := p.conn.WriteToUDPAddrPort(p.sealer.packet(kind, r, size), to.Addr); errors.Is(err, fs.ErrPermission) {
			return cluster.EchoUnsent
		}
		for over := time.After(pause); over != nil; {
			select {
			case reply := <-pongs:
				if reply.ack {
					return cluster.EchoHeard
				}
				nacks++
				if nacks == len(pingPauses) {
					return cluster.EchoLost
				}
			case <-over:
				over = nil
			case <-ctx.Done():
				return cluster.EchoUntried
			}
		}
	}
	return cluster.EchoLost
}

func (p *Pinger) expect(pongs chan<- pong) uint32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seqNo++
	p.waiting[p.seqNo] = pongs
	return p.seqNo
}

func (p *Pinger) forget(seqNo uint32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.waiting, seqNo)
}

func (p *Pinger) read() {
	packet := make([]byte, maxPacketBytes)
	for {
		n, err := p.conn.Read(packet)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		// The peer's bytes reach a decoder, so a panic there is its fault and no bug.
		_ = cluster.Catch(func() {
			message, _ := p.sealer.open(packet[:n], nil)
			if reply, found := pongIn(message); found {
				p.deliver(reply)
			}
		})
	}
}

func (p *Pinger) deliver(reply pong) {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case p.waiting[reply.seqNo] <- reply:
	default:
	}
}
