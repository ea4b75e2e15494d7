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

// silentCount counts the silent IPs that were given out. They start at 127.240.0.1, where no agent is.
var silentCount atomic.Int64

// silentIPs are those of n hosts that are off, and so drop every packet.
func (s *site) silentIPs(n int64) (ips []netip.Addr) {
	s.t.Helper()
	last := silentCount.Add(n)
	for i := last - n + 1; i <= last; i++ {
		ips = append(ips, netip.AddrFrom4([4]byte{127, 240 + byte(i>>16), byte(i >> 8), byte(i)}))
	}
	netns.Drop(s.t, netns.OnTheWay, "ip daddr %s-%s", ips[0], ips[n-1])
	return ips
}

// addSilentMembers puts n members whose hosts are off into a stopped agent's snapshot.
func (s *site) addSilentMembers(a *agent, n int64) {
	s.t.Helper()
	var lines strings.Builder
	for _, ip := range s.silentIPs(n) {
		fmt.Fprintf(&lines, "alive: silent-%s %s\n", ip, netip.AddrPortFrom(ip, a.LANAddr().Port()))
	}
	s.addToSnapshot(a, lines.String())
}
