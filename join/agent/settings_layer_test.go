package agent

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestNamedFilesBeatAnAgentsOwn(t *testing.T) {
	dir := t.TempDir()
	written := JoinFile{
		RetryJoin:  []netip.AddrPort{netip.MustParseAddrPort("127.0.0.5:8301")},
		AutoConfig: []netip.AddrPort{netip.MustParseAddrPort("127.0.0.5:8300")},
	}
	for name, text := range map[string]string{
		"own.json":  `{"datacenter": ["dc2"], "server": [true], "retry_join": ["own"], "data_dir": "file", "encrypt": "own"}`,
		"named.hcl": `retry_join = ["named"], encrypt = ["named"]`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_, err := written.Write(t.Context(), filepath.Join(dir, "join.hcl"))
	must(t, err)
	argv := "consul agent -config-file own.json -config-file join.hcl -config-dir gone " +
		"-data-dir flag -server-port 9300 -rejoin"
	s := newSearch(t.Context(), Options{
		ConfigDirs: []string{filepath.Join(dir, "named.hcl"), filepath.Join(dir, "own.json")},
	}, exclusion{})

	c, err := s.read(t.Context(), fromCommandLine(Process, strings.Fields(argv), dir, os.Getenv))
	if err != nil || len(c.Unread) != 1 || !c.RejoinAfterLeave || !slices.Equal(c.Written, written.RetryJoin) {
		t.Fatalf("got %+v, %v", c, err)
	}
	want := "RetryJoinLAN=named Encrypt=named DataDir=" + filepath.Join(dir, "flag")
	if got := describe(c, false); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if c.Datacenter != "dc2" || !c.Server || c.Ports.RPC != 9300 {
		t.Errorf("got %+v", c.Settings)
	}
}
