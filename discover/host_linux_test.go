package discover_test

import (
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

// TestHostView runs the zero Resolver on a host of its own.
func TestHostView(t *testing.T) {
	if !enterNamespaces(t) {
		return
	}
	for path, content := range map[string]string{
		"/etc/resolv.conf":   "nameserver 127.0.0.1\nsearch one.test two.test\noptions ndots:2\n",
		"/etc/hosts":         "192.0.2.10 pinned.test\n::ffff:192.0.2.10 pinned.test\n2001:db8::10 pinned.test\n",
		"/etc/nsswitch.conf": "hosts: files dns\n",
	} {
		if _, err := os.Stat(path); err != nil && path == "/etc/nsswitch.conf" {
			continue
		}
		must(t, unix.Mount(writeFile(t, content, 0o644), path, "", unix.MS_BIND, ""))
	}
	server, err := dnstest.StartAt(netip.MustParseAddrPort("127.0.0.1:53"))
	must(t, err)
	defer server.Close()
	server.SetAddrs("pinned.test", ips(a)...)
	server.SetCNAME("consul.two.test", "servers.test")
	server.SetAddrs("servers.test", ips(a)...)
	server.SetAddrs("consul.dc1", ips(a)...)
	server.SetAddrs("consul.dc1.one.test", ips(b)...)
	server.SetSRV("_gossip._tcp.two.test", dnstest.SRV{Host: "pinned.test", Port: 9301})
	r := new(discover.Resolver)

	wantEndpoints(t, resolve(t, r, "Pinned.Test"), "192.0.2.10", "2001:db8::10")
	if server.Queries() != 0 {
		t.Error("a name in the hosts file was sent to DNS")
	}
	for _, fault := range []dnstest.Fault{dnstest.FaultBareCNAME, dnstest.FaultSilentAAAA, dnstest.FaultNone} {
		server.SetFault(fault)
		result := resolve(t, r, "consul")
		wantEndpoints(t, result, a)
		wantStrings(t, result.CNAMEs, "servers.test")
	}
	wantError(t, resolve(t, r, "consul."), "no such host")
	wantEndpoints(t, resolve(t, r, "consul.dc1"), b) // fewer dots than ndots
	wantEndpoints(t, resolve(t, r, "consul.dc1."), a)
	wantEndpoints(t, resolve(t, r, "_gossip._tcp"), "192.0.2.10:9301 pinned.test", "[2001:db8::10]:9301 pinned.test")

	other, named := newDNS(t)
	other.SetAddrs("consul.one.test", ips(b)...)
	before := server.Queries()
	wantEndpoints(t, resolve(t, named, "consul"), b)
	if server.Queries() != before {
		t.Error("the host's server was asked beside the named one")
	}

	server.Close()
	wantError(t, resolve(t, r, "consul"), "DNS server 127.0.0.1:53: connection refused")
}

// enterNamespaces runs the test again with private mounts and a private network.
// It returns true in that second run.
func enterNamespaces(t *testing.T) bool {
	const marker = "DISCOVER_TEST_IN_NAMESPACES"
	if os.Getenv(marker) != "" {
		raiseLoopback(t)
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	cmd.Env = append(os.Environ(), marker+"=1")
	// With Unshareflags, Go also stops mounts from spreading back to the host.
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS | unix.CLONE_NEWNET}
	output, err := cmd.CombinedOutput()
	if cmd.Process == nil && os.Getenv("CI") != "true" {
		t.Skipf("needs the privilege to make namespaces: %v", err)
	}
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, output)
	}
	return false
}

func raiseLoopback(t *testing.T) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	must(t, err)
	request, err := unix.NewIfreq("lo")
	must(t, err)
	request.SetUint16(unix.IFF_UP)
	must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
	must(t, unix.Close(socket))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
