package serverrpc

import (
	"errors"
	"io"
	"net/rpc"

	msgpackrpc "github.com/hashicorp/net-rpc-msgpackrpc/v2"

	"github.com/consul-join/consul-join/internal/unpack"
)

// wholeReplies is Consul's RPC codec, but decodes a value only once all of it has arrived.
type wholeReplies struct {
	rpc.ClientCodec
	conn    io.Reader
	decoder unpack.Decoder
	arrived []byte
	err     error // why the last value could not be read
}

func newCodec(conn *wire) *wholeReplies {
	return &wholeReplies{ClientCodec: msgpackrpc.NewCodec(false, true, conn), conn: conn}
}

// declined gives the server's own error, unless the reply that held it was broken.
func (c *wholeReplies) declined(err error) (words string, is bool) {
	declined, is := errors.AsType[rpc.ServerError](err)
	return string(declined), is && c.err == nil
}

func (c *wholeReplies) ReadResponseHeader(header *rpc.Response) error {
	return c.ReadResponseBody(header)
}

func (c *wholeReplies) ReadResponseBody(body any) error {
	if body == nil {
		body = new(any) // what follows an error is read and dropped
	}
	c.err = c.next(body)
	return c.err
}

func (c *wholeReplies) next(into any) error {
	var chunk [4096]byte
	for {
		rest, err := c.decoder.Decode(c.arrived, into)
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			c.arrived = rest
			return err
		}
		n, err := io.ReadAtLeast(c.conn, chunk[:], 1)
		if err != nil {
			return err
		}
		c.arrived = append(c.arrived, chunk[:n]...)
	}
}
