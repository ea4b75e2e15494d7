package probe

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func dataDirWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func readSnapshot(t *testing.T, dir string, rejoinAfterLeave bool) string {
	t.Helper()
	snapshot, err := Host{}.ReadSnapshot(t.Context(), dir, "me", rejoinAfterLeave)
	if err != nil {
		t.Fatal(err)
	}
	var dials []string
	for _, m := range snapshot.Dials {
		dials = append(dials, m.Name+"@"+m.Addr.String())
	}
	return fmt.Sprint(dials, slices.Sorted(maps.Keys(snapshot.Past)))
}

const joined = "alive: me 10.0.0.9:8301\nalive: s1 10.0.0.1:8301\nclock: 4\nalive: s 2 [2001:db8::2]:8301\n"

func TestTheSnapshotIsReplayedAsSerfDoes(t *testing.T) {
	const both = "[s1@10.0.0.1:8301 s 2@[2001:db8::2]:8301] [s 2 s1]"
	for name, c := range map[string]struct {
		text, want       string
		rejoinAfterLeave bool
	}{
		"members":                {text: joined, want: both},
		"saved on Windows":       {text: "\ufeff" + strings.ReplaceAll(joined, "\n", "\r\n"), want: both},
		"torn by a power cut":    {text: joined + "alive: s3 10.0.\x00\x00\x00", want: both},
		"one has failed":         {text: joined + "not-alive: s 2\n", want: "[s1@10.0.0.1:8301] [s 2 s1]"},
		"a leave":                {text: joined + "leave\n", want: "[] []"},
		"and rejoin_after_leave": {text: joined + "leave\n", want: both, rejoinAfterLeave: true},
		"its only server has failed": {
			text: "alive: me 10.0.0.9:8301\nalive: s1 10.0.0.1:8301\nnot-alive: s1\n", want: "[] [s1]",
		},
		"an image, under an old name": {
			text: "alive: packer 10.9.9.9:8301\nalive: me 10.0.0.9:8301\n", want: "[packer@10.9.9.9:8301] []",
		},
	} {
		dir := dataDirWith(t, map[string]string{snapshotFile: c.text})
		if got := readSnapshot(t, dir, c.rejoinAfterLeave); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestForgettingAMemberKeepsTheRest(t *testing.T) {
	dir := dataDirWith(t, map[string]string{snapshotFile: joined})
	if err := (Host{}).ForgetMembers(dir, []string{"s1"}); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(filepath.Join(dir, snapshotFile))
	if want := strings.Replace(joined, "alive: s1 10.0.0.1:8301", "not-alive: s1", 1); string(text) != want {
		t.Errorf("got %q, want %q", text, want)
	}
}

func TestForgettingFollowsNoLinkOutOfTheDataDirectory(t *testing.T) {
	dir, outside := dataDirWith(t, map[string]string{"serf/other": ""}), dataDirWith(t, map[string]string{"file": joined})
	if err := os.Symlink(filepath.Join(outside, "file"), filepath.Join(dir, snapshotFile)); err != nil {
		t.Skip(err)
	}
	err := Host{}.ForgetMembers(dir, []string{"s1"})
	if text, _ := os.ReadFile(filepath.Join(outside, "file")); err == nil || string(text) != joined {
		t.Errorf("got %v, and the file has %q", err, text)
	}
}

func TestAPeerIsFoundWhereverAReadEnds(t *testing.T) {
	const id = "0b1c2d3e-0000-4000-8000-00000000abcd"
	const peer = "\x83\xa7Address\xad10.0.0.1:8300\xa2ID\xda\x00\x24" + id + "\xa8Suffrage\x00"
	for offset := 1<<20 - 2*peerBytes - len(peer); offset < 1<<20; offset += 37 {
		dir := dataDirWith(t, map[string]string{"raft/raft.db": strings.Repeat("\x00", offset) + peer + "\x00"})
		raft, err := Host{}.ReadRaftLog(t.Context(), dir)
		if got := fmt.Sprint(raft.PeerIDs, raft.Peers, err); got != "["+id+"] [10.0.0.1:8300] <nil>" {
			t.Fatalf("at %d: got %s", offset, got)
		}
	}
}
