package consultest

import (
	"io"
	"net"

	"github.com/hashicorp/go-msgpack/v2/codec"
)

// MarkLeaving has the agent show a running member as leaving, which happens
// when a state exchange brings it stale news of a leave. Such news is not passed
// on, so the member never refutes it. The pool must not be encrypted.
func (a *TestAgent) MarkLeaving(member *TestAgent) {
	a.t.Helper()
	const stateExchange, serfState, farAhead = 6, 2, 1000
	encode := func(mark byte, value map[string]any) []byte {
		var encoded []byte
		codec.NewEncoderBytes(&encoded, &codec.MsgpackHandle{}).MustEncode(value)
		return append([]byte{mark}, encoded...)
	}
	state := encode(serfState, map[string]any{"LTime": farAhead + 2, "LeftMembers": []string{member.Name()}, "StatusLTimes": map[string]int{member.Name(): farAhead}})

	conn, err := new(net.Dialer).DialContext(a.t.Context(), "tcp", a.LANAddr().String())
	must(a.t, err)
	defer conn.Close()
	_, err = conn.Write(append(encode(stateExchange, map[string]any{"UserStateLen": len(state)}), state...))
	must(a.t, err)
	_, err = io.Copy(io.Discard, conn)
	must(a.t, err)
	a.WaitStatus(member.Name(), Leaving)
}
