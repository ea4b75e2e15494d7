// Package unpack decodes the msgpack that a peer has sent. Left to itself,
// go-msgpack makes room for whatever length a timestamp claims, and follows a
// chain of empty extensions until the stack overflows. So a value is decoded
// only when it is whole and has no extension, which Consul never sends.
package unpack

import (
	"errors"
	"io"

	"github.com/hashicorp/go-msgpack/v2/codec"
	"github.com/tinylib/msgp/msgp"
)

const maxDepth = 16

var errUnlikeConsul = errors.New("msgpack of a kind or a depth that Consul doesn't send")

// Skip gives what follows the first value, and allocates nothing. The error is
// [io.ErrUnexpectedEOF] only if more bytes could make the value whole.
func Skip(encoded []byte) (rest []byte, err error) {
	rest, err = skip(encoded, maxDepth)
	if errors.Is(err, msgp.ErrShortBytes) {
		return nil, io.ErrUnexpectedEOF
	}
	return rest, err
}

func skip(encoded []byte, depthLeft int) (rest []byte, err error) {
	if len(encoded) == 0 {
		return nil, msgp.ErrShortBytes
	}
	if depthLeft == 0 {
		return nil, errUnlikeConsul
	}
	var entries uint32
	valuesPerEntry := uint64(1)
	switch msgp.NextType(encoded) {
	case msgp.NilType, msgp.BoolType, msgp.IntType, msgp.UintType, msgp.Float32Type, msgp.Float64Type, msgp.StrType, msgp.BinType:
		return msgp.Skip(encoded)
	case msgp.ArrayType:
		entries, rest, err = msgp.ReadArrayHeaderBytes(encoded)
	case msgp.MapType:
		entries, rest, err = msgp.ReadMapHeaderBytes(encoded)
		valuesPerEntry = 2
	default:
		return nil, errUnlikeConsul
	}
	for left := uint64(entries) * valuesPerEntry; left > 0 && err == nil; left-- {
		rest, err = skip(rest, depthLeft-1)
	}
	return rest, err
}

// Decoder is worth keeping between values. Its zero value is ready.
type Decoder struct{ codec *codec.Decoder }

// Decode decodes the first value, and gives what follows it. Its errors include [Skip]'s.
func (d *Decoder) Decode(encoded []byte, into any) (rest []byte, err error) {
	rest, err = Skip(encoded)
	if err != nil {
		return nil, err
	}
	if d.codec == nil {
		handle := &codec.MsgpackHandle{}
		handle.MaxInitLen = 256 // an entry of one byte may take dozens in memory
		d.codec = codec.NewDecoderBytes(nil, handle)
	}
	d.codec.ResetBytes(encoded[:len(encoded)-len(rest)])
	return rest, d.codec.Decode(into)
}
