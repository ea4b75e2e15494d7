package worlds

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/consul-join/consul-join/testutil/netns"
)

// addToSnapshot appends lines to a stopped agent's Serf snapshot, which need not exist.
func (s *site) addToSnapshot(a *agent, lines string) {
	s.t.Helper()
	s.must(os.MkdirAll(filepath.Dir(a.SnapshotPath()), 0o700))
	file, err := os.OpenFile(a.SnapshotPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	s.must(err)
	defer file.Close()
	_, err = file.WriteString(lines)
	s.must(err)
}

// silentMembers counts those that were made. They are in 127.240.0.0/12, where no agent is.
var silentMembers atomic.Int64

// addSilentMembers puts n members into a stopped agent's snapshot whose hosts are off, and so drop every packet.
func (s *site) addSilentMembers(a *agent, n int64) {
	s.t.Helper()
	ip := func(i int64) netip.Addr {
		return netip.AddrFrom4([4]byte{127, 240 + byte(i>>16), byte(i >> 8), byte(i)})
	}
	last := silentMembers.Add(n)
	first := last - n + 1
	netns.Drop(s.t, netns.OnTheWay, "ip daddr %s-%s", ip(first), ip(last))
	var lines strings.Builder
	for i := first; i <= last; i++ {
		fmt.Fprintf(&lines, "alive: silent-%d %s\n", i, netip.AddrPortFrom(ip(i), a.LANAddr().Port()))
	}
	s.addToSnapshot(a, lines.String())
}
