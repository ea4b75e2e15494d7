package consultest

import "testing"

// NeedVersion skips the test unless Consul is at least that version.
func NeedVersion(t testing.TB, major, minor int) {
	t.Helper()
	Need(t)
	found, err := findConsul()
	must(t, err)
	if !found.atLeast(major, minor) {
		t.Skipf("this needs Consul %d.%d; name one in CONSUL_BIN", major, minor)
	}
}
