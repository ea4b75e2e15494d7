package gossip

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"hash/crc32"

	"github.com/hashicorp/go-msgpack/v2/codec"
)

// memberlist can send neither an indirect ping nor a padded one on request, so
// this file speaks the little of its UDP format that pings need.

// The first byte of a message gives its kind.
const (
	kindPing         = 0
	kindIndirectPing = 1
	kindAck          = 2
	kindCompound     = 7
	kindCompressed   = 9
	kindNack         = 11
	kindChecksum     = 12
)

const (
	sealVersion    = 1 // AES-GCM, without padding
	maxPacketBytes = 64 << 10
	maxWrappings   = 3 // a checksum, compression, and a compound
)

// request is either kind of ping. It has no source address, so the reply goes to the sender's port.
type request struct {
	SeqNo  uint32
	Node   string `codec:",omitempty"`
	Target []byte `codec:",omitempty"`
	Port   uint16 `codec:",omitempty"`
	Nack   bool   `codec:",omitempty"`
	// SourceNode is the receiver's own name. A server behind mesh gateways picks the
	// way back by the datacenter in it, and without one logs an error and stays silent.
	SourceNode string `codec:",omitempty"`
}

// sealer holds a pool's keys, primary first. It is empty without encryption.
type sealer []cipher.AEAD

func newSealer(keys [][]byte) (sealer, error) {
	s := make(sealer, len(keys))
	for i, key := range keys {
		block, err := aes.NewCipher(key)
		if err != nil {
			return nil, err
		}
		s[i], err = cipher.NewGCMWithRandomNonce(block)
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// packet encodes a request, and pads it to size. A member ignores the padding.
func (s sealer) packet(kind byte, r request, size int) []byte {
	message := bytes.NewBuffer([]byte{kind})
	codec.NewEncoder(message, &codec.MsgpackHandle{}).MustEncode(r)
	if len(s) > 0 {
		size -= 1 + s[0].Overhead()
	}
	message.Write(make([]byte, max(0, size-message.Len())))
	if len(s) == 0 {
		return message.Bytes()
	}
	return s[0].Seal([]byte{sealVersion}, nil, message.Bytes(), nil)
}

// open passes on what no key fits: a pool that is part-way into encryption answers in the clear.
func (s sealer) open(sealed, head []byte) (message []byte, fits bool) {
	if hasKind(sealVersion, sealed) {
		for _, key := range s {
			if message, err := key.Open(nil, nil, sealed[1:], head); err == nil {
				return message, true
			}
		}
	}
	return sealed, false
}

// pong is an ack, or a relay's word that it got none.
type pong struct {
	seqNo uint32
	ack   bool
}

// pongIn finds the reply in a message, and passes over the news that rides with it.
func pongIn(message []byte) (reply pong, found bool) {
	for range maxWrappings + 1 {
		if len(message) < 2 {
			break
		}
		var fields struct{ SeqNo uint32 }
		switch kind, body := message[0], message[1:]; {
		case (kind == kindAck || kind == kindNack) && decodes(body, &fields):
			return pong{fields.SeqNo, kind == kindAck}, true
		case kind == kindChecksum && len(body) > crc32.Size:
			message = body[crc32.Size:]
		case kind == kindCompressed:
			message = inflate(body, maxPacketBytes)
		case kind == kindCompound && len(body) > 2*int(body[0]):
			// The reply is the first part. Before it stand a count, and two bytes for each part.
			message = body[1+2*int(body[0]):]
		default:
			return pong{}, false
		}
	}
	return pong{}, false
}
