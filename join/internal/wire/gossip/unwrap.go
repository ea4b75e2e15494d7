package gossip

import (
	"compress/lzw"
	"encoding/binary"
	"io"
	"strings"

	"github.com/consul-join/consul-join/internal/unpack"
)

// The first byte of a reply over TCP gives its kind. It may also be kindCompressed.
const (
	kindPushPull  = 6
	kindEncrypted = 10
	kindError     = 13
)

const (
	maxInflatedBytes = 40 << 20 // memberlist's own limit
	maxEntryBytes    = 64 << 10 // a member takes a few hundred
)

// unwrap gives a reply in the clear, if it is fit for memberlist to decode.
// memberlist believes the lengths in a reply, and has no hook between its own
// unwrapping and its decoder.
func (s sealer) unwrap(reply []byte) (message []byte, err error) {
	message = reply
	if hasKind(kindEncrypted, message) {
		message, err = s.openStream(message)
		if err != nil {
			return nil, err
		}
	}
	if hasKind(kindCompressed, message) {
		message = inflate(message[1:], maxInflatedBytes)
	}
	isWholeState := hasKind(kindPushPull, message) && holdsItsState(message[1:])
	isWholeError := hasKind(kindError, message) && holds(message[1:], 1, 0)
	if isWholeState || isWholeError {
		return message, nil
	}
	return nil, errNotGossip
}

func hasKind(kind byte, message []byte) bool { return len(message) > 0 && message[0] == kind }

func (s sealer) openStream(reply []byte) ([]byte, error) {
	const headBytes = 1 + 4 // the kind and a length, which the seal covers too
	if len(reply) < headBytes {
		return nil, errNotGossip
	}
	head, sealed := reply[:headBytes], reply[headBytes:]
	length := binary.BigEndian.Uint32(head[1:])
	if uint64(length) > uint64(len(sealed)) {
		return nil, errNotGossip
	}
	message, fits := s.open(sealed[:length], head)
	if !fits {
		return nil, wrongKey()
	}
	return message, nil
}

// inflate gives nil for a message that is damaged, or past the limit.
func inflate(compressed []byte, limit int) []byte {
	var fields struct{ Buf string } // a string is decoded in one piece
	if !decodes(compressed, &fields) {
		return nil
	}
	message, err := io.ReadAll(io.LimitReader(lzw.NewReader(strings.NewReader(fields.Buf), lzw.LSB, 8), int64(limit)+1))
	if err != nil || len(message) > limit {
		return nil
	}
	return message
}

func holdsItsState(state []byte) bool {
	var header struct{ Nodes, UserStateLen int }
	return decodes(state, &header) && holds(state, 1+header.Nodes, header.UserStateLen)
}

// holds says whether encoded has that many entries, and that many bytes after them.
func holds(encoded []byte, entries, bytesAfter int) bool {
	for range entries {
		rest, err := unpack.Skip(encoded)
		if err != nil || len(encoded)-len(rest) > maxEntryBytes {
			return false
		}
		encoded = rest
	}
	return entries > 0 && bytesAfter >= 0 && len(encoded) >= bytesAfter
}

func decodes(encoded []byte, into any) bool {
	_, err := new(unpack.Decoder).Decode(encoded, into)
	return err == nil
}
