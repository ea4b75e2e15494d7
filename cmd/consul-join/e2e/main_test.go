package e2e

import (
	"flag"
	"os"
	"testing"
)

// These tests mostly wait for elections and timeouts, so more of them can run
// at once than there are cores. A -parallel flag still wins.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "7"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}
