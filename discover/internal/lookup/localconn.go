package lookup

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net"
	"time"

	"github.com/miekg/dns"
)

// localConn is a DNS stream with a function at its other end. net.Resolver
// writes one whole query to it, and then reads the reply.
type localConn struct {
	answer func(*dns.Msg) (*dns.Msg, error)
	reply  bytes.Buffer
}

const lengthPrefix = 2

func (c *localConn) Write(framed []byte) (int, error) {
	var query dns.Msg
	if len(framed) < lengthPrefix || query.Unpack(framed[lengthPrefix:]) != nil || len(query.Question) != 1 {
		return 0, errors.New("malformed DNS query")
	}
	reply, err := c.answer(&query)
	if err != nil {
		return 0, err
	}
	packed, err := reply.Pack()
	if err != nil || len(packed) > dns.MaxMsgSize {
		return 0, errors.New("malformed DNS answer")
	}
	c.reply.Write(binary.BigEndian.AppendUint16(nil, uint16(len(packed))))
	c.reply.Write(packed)
	return len(framed), nil
}

func (c *localConn) Read(p []byte) (int, error) { return c.reply.Read(p) }

// The context given to Dial carries the same deadline, so these do nothing.

func (*localConn) SetDeadline(time.Time) error      { return nil }
func (*localConn) SetReadDeadline(time.Time) error  { return nil }
func (*localConn) SetWriteDeadline(time.Time) error { return nil }
func (*localConn) Close() error                     { return nil }
func (*localConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*localConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
