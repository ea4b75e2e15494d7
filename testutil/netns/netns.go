// Package netns gives a test binary a network of its own, which has only
// loopback, and real packet filters in it.
package netns

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var errNotIsolated = errors.New("TestMain did not call netns.Isolate")

// Need skips the test unless [Isolate] worked, except in CI (CI=true), where it fails it.
func Need(t testing.TB) {
	t.Helper()
	need(t, errNotIsolated)
}

func need(t testing.TB, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

// Hook is where a filter sits.
type Hook string

// The hooks.
const (
	// OnTheWay drops a packet silently, as a firewall elsewhere does.
	OnTheWay Hook = "input"
	// AtTheSender makes the send itself fail, as a host's own firewall does.
	AtTheSender Hook = "output"
)

var tables atomic.Int64

// Drop drops the packets that match an nftables expression, such as
// "ip daddr 127.1.2.3 udp dport 8301", until lift is called or the test ends.
// Tests share the network, so the expression must name an address of the test's own.
func Drop(t testing.TB, hook Hook, format string, args ...any) (lift func()) {
	t.Helper()
	Need(t)
	_, err := exec.LookPath("nft")
	need(t, err)
	nft := func(script string) {
		cmd := exec.Command("nft", "-f", "-")
		cmd.Stdin = strings.NewReader(script)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("nft: %v\n%s", err, out)
		}
	}
	table := fmt.Sprint("inet test", tables.Add(1))
	nft(fmt.Sprintf("table %s {\n chain filter {\n type filter hook %s priority 0;\n %s drop\n }\n}\n", table, hook, fmt.Sprintf(format, args...)))
	lift = sync.OnceFunc(func() { nft("delete table " + table + "\n") })
	t.Cleanup(lift)
	return lift
}
