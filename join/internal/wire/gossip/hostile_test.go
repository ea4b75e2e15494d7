package gossip

import (
	"bytes"
	"compress/lzw"
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/netfault"
)

const (
	fourGiB         = "\xff\xff\xff\xff"
	hugeTime        = "\x81\xa1x\xc9" + fourGiB + "\xff" // in a field that nothing asks for
	maxAllocatedMiB = 320
)

var (
	anywhere netip.AddrPort
	someKey  = bytes.Repeat([]byte{1}, 32)
)

func ofKind(kind byte, body string) []byte { return append([]byte{kind}, body...) }

func stateHeader(nodes, userState int) []byte {
	return append([]byte{kindPushPull}, msgpack(map[string]int{"Nodes": nodes, "UserStateLen": userState})...)
}

func stateOfOne(serfState []byte) []byte {
	member := map[string]any{
		"Name": "s1", "Addr": []byte{10, 0, 0, 1}, "Port": 8301, "Vsn": []byte{1, 5, 2, 2, 5, 4},
		"Meta": new(peer).NodeMeta(0),
	}
	return slices.Concat(stateHeader(1, len(serfState)), msgpack(member), serfState)
}

func compressed(t testing.TB, message []byte) []byte {
	var packed bytes.Buffer
	packer := lzw.NewWriter(&packed, lzw.LSB, 8)
	if _, err := packer.Write(message); err != nil || packer.Close() != nil {
		t.Fatal(err)
	}
	return append([]byte{kindCompressed}, msgpack(map[string]any{"Algo": 0, "Buf": packed.Bytes()})...)
}

func encrypted(t testing.TB, message []byte) []byte {
	keys, err := newSealer([][]byte{someKey})
	if err != nil {
		t.Fatal(err)
	}
	head := binary.BigEndian.AppendUint32([]byte{kindEncrypted}, uint32(1+len(message)+keys[0].Overhead()))
	return keys[0].Seal(slices.Concat(head, []byte{sealVersion}), nil, message, head)
}

func hostileReplies(t testing.TB) map[string][]byte {
	hugeTimeState := ofKind(kindPushPull, hugeTime)
	return map[string][]byte{
		"a million members":           stateHeader(1<<20, 0),
		"fewer members than none":     stateHeader(-1, 0),
		"a huge state":                stateHeader(0, 1<<30),
		"a huge name":                 append(stateHeader(1, 0), "\x81\xa4Name\xdb"+fourGiB...),
		"a name of 30 MiB":            compressed(t, append(stateHeader(1, 0), msgpack(map[string][]byte{"Name": make([]byte, 30<<20)})...)),
		"a huge ciphertext":           ofKind(kindEncrypted, fourGiB),
		"an empty plaintext":          encrypted(t, nil),
		"a compression bomb":          compressed(t, make([]byte, 48<<20)),
		"nesting without end":         append(ofKind(kindPushPull, "\x81\xa1x"), bytes.Repeat([]byte{0x91}, 12<<20)...),
		"a huge time in the header":   hugeTimeState,
		"a huge time in a member":     append(stateHeader(1, 0), hugeTime...),
		"a huge time in an error":     ofKind(kindError, hugeTime),
		"a huge time in the wrapping": ofKind(kindCompressed, hugeTime),
		"a huge time, wrapped":        encrypted(t, compressed(t, hugeTimeState)),
		"a huge time, wrapped twice":  compressed(t, compressed(t, hugeTimeState)),
	}
}

func TestHostileRepliesEndInBoundedMemory(t *testing.T) {
	peers := map[string]netip.AddrPort{
		"garbage without end": netfault.Garbage(t, anywhere).Addr(),
		"two billion members": netfault.HugeLength(t, anywhere).Addr(),
		"a byte a second":     netfault.Trickle(t, anywhere).Addr(),
		"nothing, and no end": netfault.Stall(t, anywhere).Addr(),
	}
	for name, reply := range hostileReplies(t) {
		peers[name] = netfault.Reply(t, anywhere, reply).Addr()
	}
	for name, addr := range peers {
		before := netfault.AllocatedMiB()
		members, err := lookWithin(t, time.Second, addr, someKey)
		allocated := netfault.AllocatedMiB() - before
		t.Logf("%s: %v; %d MiB allocated", name, err, allocated)
		if err == nil || allocated > maxAllocatedMiB {
			t.Errorf("%s: got %d members and error %v, with %d MiB allocated", name, len(members), err, allocated)
		}
	}
}

func replay(reply []byte) (g guest, err error) {
	message, err := sealer{}.unwrap(reply)
	if err == nil {
		err = g.pushPull(netfault.Replay(bytes.NewReader(message)), nil, false)
	}
	return g, err
}

func TestAClaimedStateIsRefusedBeforeRoomIsMade(t *testing.T) {
	whole := stateOfOne(make([]byte, 20<<20))
	claim := whole[:len(whole)-20<<20+100]
	for name, reply := range map[string][]byte{"plain": claim, "compressed": compressed(t, claim)} {
		before := netfault.AllocatedMiB()
		_, err := replay(reply)
		if allocated := netfault.AllocatedMiB() - before; !errors.Is(err, errNotGossip) || allocated > 5 {
			t.Errorf("%s: got %v, with %d MiB allocated", name, err, allocated)
		}
	}
}

func TestAChainOfExtensionsInSerfsStateCostsOnlyTheClock(t *testing.T) {
	chain := append(ofKind(serfStateMark, "\x81\xa1x"), bytes.Repeat([]byte("\xc7\x00\x01"), 5<<20)...)
	if g, err := replay(stateOfOne(chain)); err != nil || len(g.members) != 1 || g.serf.EventLTime != 0 {
		t.Errorf("got %v, clock %d and error %v", g.members, g.serf.EventLTime, err)
	}
}

func FuzzReply(f *testing.F) {
	whole := stateOfOne(new(peer).LocalState(false))
	for _, reply := range [][]byte{whole, compressed(f, whole), ofKind(kindError, hugeTime), append(stateHeader(1, 0), hugeTime...)} {
		f.Add(reply)
	}
	f.Add(append([]byte{kindAck}, msgpack(request{SeqNo: 1})...))
	f.Fuzz(func(t *testing.T, reply []byte) {
		before := netfault.AllocatedMiB()
		pongIn(reply)
		g, err := replay(reply)
		if allocated := netfault.AllocatedMiB() - before; allocated > maxAllocatedMiB {
			t.Fatalf("got %v and error %v, with %d MiB allocated", g.members, err, allocated)
		}
	})
}
