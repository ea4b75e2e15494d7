package main

import (
	"bytes"
	"compress/lzw"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/consul/api"
	"github.com/hashicorp/go-msgpack/v2/codec"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

// The first bytes of what gossip sends.
const (
	gossipSealed     = 1
	gossipAck        = 2
	gossipSerfState  = 2
	gossipState      = 6
	gossipCompressed = 9
	gossipEncrypted  = 10
	gossipTags       = 255
)

// standInPool gossips for more members than this machine could run.
type standInPool struct {
	targets []string
	silent  int
	pings   atomic.Int64
	key     cipher.AEAD
}

func (l *lab) standInPool(servers consultest.Cluster, client *agent, key string, size int) (*standInPool, error) {
	members, listErr := client.API().Agent().Members(false)
	rawKey, keyErr := base64.StdEncoding.DecodeString(key)
	block, blockErr := aes.NewCipher(rawKey)
	if err := errors.Join(listErr, keyErr, blockErr); err != nil {
		return nil, err
	}
	pool := &standInPool{}
	var err error
	if pool.key, err = cipher.NewGCMWithRandomNonce(block); err != nil {
		return nil, err
	}
	// Only a socket at every address can stand for thousands of them.
	socket, err := net.ListenUDP("udp4", nil)
	if err != nil {
		return nil, err
	}
	l.onClose(func() { _ = socket.Close() })
	go pool.answerPings(socket)

	model := slices.IndexFunc(members, func(m *api.AgentMember) bool { return m.Name == client.Name() })
	clients := copies(members[model], size-len(servers))
	members = append(slices.Delete(members, model, model+1), clients...)
	port := socket.LocalAddr().(*net.UDPAddr).AddrPort().Port()
	for i, m := range members {
		if m.Port = port; i%100 == 99 {
			hole, err := netfault.StartBlackHole(netip.AddrPortFrom(netip.MustParseAddr(m.Addr), 0))
			if err != nil {
				return nil, err
			}
			l.onClose(hole.Close)
			m.Port, pool.silent = hole.Addr().Port(), pool.silent+1
		}
	}

	list := pool.memberList(members)
	for _, server := range servers {
		listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(server.IP(), port)))
		if err != nil {
			return nil, err
		}
		l.onClose(func() { _ = listener.Close() })
		pool.targets = append(pool.targets, listener.Addr().String())
		go serveList(listener, list)
	}
	return pool, nil
}

func packed(mark byte, values ...any) []byte {
	encoded := bytes.NewBuffer([]byte{mark})
	encoder := codec.NewEncoder(encoded, &codec.MsgpackHandle{})
	for _, value := range values {
		encoder.MustEncode(value)
	}
	return encoded.Bytes()
}

// memberList is an agent's side of the state exchange.
func (p *standInPool) memberList(members []*api.AgentMember) []byte {
	clocks, nodes := map[string]int{}, make([]any, len(members))
	for i, m := range members {
		clocks[m.Name] = i
		nodes[i] = map[string]any{
			"Name": m.Name, "Addr": netip.MustParseAddr(m.Addr).AsSlice(), "Port": m.Port, "Meta": packed(gossipTags, m.Tags), "Incarnation": 1, "State": 0,
			"Vsn": []byte{m.ProtocolMin, m.ProtocolMax, m.ProtocolCur, m.DelegateMin, m.DelegateMax, m.DelegateCur},
		}
	}
	serf := packed(gossipSerfState, map[string]any{"StatusLTimes": clocks, "EventLTime": 2})
	header := map[string]any{"Nodes": len(nodes), "UserStateLen": len(serf)}

	var compressed bytes.Buffer
	writer := lzw.NewWriter(&compressed, lzw.LSB, 8)
	_, _ = writer.Write(append(packed(gossipState, append([]any{header}, nodes...)...), serf...)) // into memory
	_ = writer.Close()
	plain := packed(gossipCompressed, map[string]any{"Algo": 0, "Buf": compressed.Bytes()})
	frame := binary.BigEndian.AppendUint32([]byte{gossipEncrypted}, uint32(1+len(plain)+p.key.Overhead()))
	return slices.Concat(frame, p.key.Seal([]byte{gossipSealed}, nil, plain, frame))
}

func serveList(listener net.Listener, list []byte) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			var frame [5]byte
			if _, err := io.ReadFull(conn, frame[:]); err == nil {
				// A survey that gets no list says so.
				_, _ = io.CopyN(io.Discard, conn, int64(binary.BigEndian.Uint32(frame[1:])))
				_, _ = conn.Write(list)
			}
		}()
	}
}

// answerPings acknowledges direct and indirect pings alike.
func (p *standInPool) answerPings(socket *net.UDPConn) {
	packet, decoder := make([]byte, 2048), codec.NewDecoderBytes(nil, &codec.MsgpackHandle{})
	for {
		n, from, err := socket.ReadFromUDPAddrPort(packet)
		if err != nil {
			return
		}
		message, err := p.key.Open(nil, nil, packet[min(n, 1):n], nil)
		if err != nil || len(message) == 0 {
			continue
		}
		var ping struct{ SeqNo uint32 }
		if decoder.ResetBytes(message[1:]); decoder.Decode(&ping) == nil {
			p.pings.Add(1)
			_, _ = socket.WriteToUDPAddrPort(p.key.Seal([]byte{gossipSealed}, nil, packed(gossipAck, ping), nil), from)
		}
	}
}
