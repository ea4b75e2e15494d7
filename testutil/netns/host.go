package netns

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/internal/child"
)

// Host is a second machine: a namespace whose only link leads to the test's.
type Host struct {
	// IP is the host's own address.
	IP netip.Addr
	// Enter is a program and its arguments, which run what follows on the host.
	Enter []string

	t    testing.TB
	link string
	last netip.Addr
}

var hosts atomic.Int32

// NewHost makes a host that lasts as long as the test.
func NewHost(t testing.TB) *Host {
	t.Helper()
	Need(t)
	holder, err := child.Start(exec.Command("unshare", "--net", "sleep", "3600"))
	need(t, err)
	t.Cleanup(holder.Kill)
	pid := strconv.Itoa(holder.PID())
	own, _ := os.Readlink("/proc/self/ns/net")
	for its := own; its == own; time.Sleep(10 * time.Millisecond) {
		if its, err = os.Readlink("/proc/" + pid + "/ns/net"); err != nil {
			t.Fatal(err)
		}
	}
	n := hosts.Add(1)
	ip := netip.AddrFrom4([4]byte{10, 77, byte(n), 1})
	h := &Host{IP: ip, Enter: []string{"nsenter", "--net", "--target", pid}, t: t, link: fmt.Sprint("host", n), last: ip}
	run(t, "ip", "link", "add", h.link, "up", "type", "veth", "peer", "name", "eth0", "netns", pid)
	h.Run("sh", "-ec", "ip addr add "+ip.String()+"/24 dev eth0; ip link set eth0 up; ip link set lo up")
	return h
}

// Neighbour gives the test's own namespace a new address on the host's network.
func (h *Host) Neighbour() netip.Addr {
	h.t.Helper()
	h.last = h.last.Next()
	run(h.t, "ip", "addr", "add", h.last.String()+"/24", "dev", h.link)
	return h.last
}

// Run runs a program on the host, to its end.
func (h *Host) Run(argv ...string) {
	h.t.Helper()
	run(h.t, slices.Concat(h.Enter, argv)...)
}

func run(t testing.TB, argv ...string) {
	t.Helper()
	if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, out)
	}
}
