package datadir

import (
	"fmt"
	"os"
	"path/filepath"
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
	snapshot, err := ReadSnapshot(t.Context(), dir, "me", rejoinAfterLeave)
	if err != nil {
		t.Fatal(err)
	}
	var dials []string
	for _, m := range snapshot {
		dials = append(dials, m.Name+"@"+m.Addr.String())
	}
	return fmt.Sprint(dials)
}

const joined = "alive: me 10.0.0.9:8301\nalive: s1 10.0.0.1:8301\nclock: 4\nalive: s 2 [2001:db8::2]:8301\n"

func TestTheSnapshotIsReplayedAsSerfDoes(t *testing.T) {
	const both = "[s1@10.0.0.1:8301 s 2@[2001:db8::2]:8301]"
	for name, c := range map[string]struct {
		text, want       string
		rejoinAfterLeave bool
	}{
		"members":                {text: joined, want: both},
		"saved on Windows":       {text: "\ufeff" + strings.ReplaceAll(joined, "\n", "\r\n"), want: both},
		"torn by a power cut":    {text: joined + "alive: s3 10.0.\x00\x00\x00", want: both},
		"one has failed":         {text: joined + "not-alive: s 2\n", want: "[s1@10.0.0.1:8301]"},
		"a leave":                {text: joined + "leave\n", want: "[]"},
		"and rejoin_after_leave": {text: joined + "leave\n", want: both, rejoinAfterLeave: true},
		"its only server has failed": {
			text: "alive: me 10.0.0.9:8301\nalive: s1 10.0.0.1:8301\nnot-alive: s1\n", want: "[]",
		},
		"an image, under an old name": {
			text: "alive: packer 10.9.9.9:8301\nalive: me 10.0.0.9:8301\n", want: "[packer@10.9.9.9:8301]",
		},
	} {
		dir := dataDirWith(t, map[string]string{snapshotFile: c.text})
		if got := readSnapshot(t, dir, c.rejoinAfterLeave); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
