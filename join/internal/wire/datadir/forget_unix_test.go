//go:build unix

package datadir

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestForgettingAMemberKeepsTheRest(t *testing.T) {
	const wan = "alive: s1.dc1 10.0.0.1:8302\nalive: s1.dc2 10.2.0.1:8302\nalive: s1.x.dc1 10.0.0.3:8302\n"
	dir := dataDirWith(t, map[string]string{snapshotFile: joined, wanSnapshotFile: wan})
	check(t, ForgetMembers(t.Context(), dir, "dc1", []string{"s1"}))
	for name, want := range map[string]string{
		snapshotFile:    strings.Replace(joined, "alive: s1 10.0.0.1:8301", "not-alive: s1", 1),
		wanSnapshotFile: strings.Replace(wan, "alive: s1.dc1 10.0.0.1:8302", "not-alive: s1.dc1", 1),
	} {
		if got := string(contents(t, filepath.Join(dir, name))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestForgettingReplacesTheFileAndKeepsItsOwnerAndMode(t *testing.T) {
	dir := dataDirWith(t, map[string]string{snapshotFile: joined})
	path := filepath.Join(dir, snapshotFile)
	check(t, os.Chmod(path, 0o664))
	if os.Getuid() == 0 {
		check(t, os.Chown(path, 1234, 5678))
	}
	old, err := os.Open(path)
	check(t, err)
	defer old.Close()
	var before, after syscall.Stat_t
	check(t, syscall.Stat(path, &before))

	check(t, ForgetMembers(t.Context(), dir, "dc1", []string{"s1"}))
	check(t, syscall.Stat(path, &after))
	if after.Uid != before.Uid || after.Gid != before.Gid || after.Mode != before.Mode {
		t.Errorf("it was %+v, and is %+v", before, after)
	}
	if text, _ := io.ReadAll(old); string(text) != joined {
		t.Errorf("the file was written in place: %q", text)
	}
}

func TestNothingIsForgottenOnceTheContextHasEnded(t *testing.T) {
	dir := dataDirWith(t, map[string]string{snapshotFile: joined})
	before := checksums(t, dir)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := ForgetMembers(ctx, dir, "dc1", []string{"s1"})
	if !errors.Is(err, context.Canceled) || !maps.Equal(before, checksums(t, dir)) {
		t.Errorf("got %v, or the directory has changed", err)
	}
}

func TestForgettingFollowsNoLinkOutOfTheDataDirectory(t *testing.T) {
	for link, to := range map[string]string{snapshotFile: snapshotFile, "serf": "serf"} {
		dir, outside := t.TempDir(), dataDirWith(t, map[string]string{snapshotFile: joined})
		before := checksums(t, outside)
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, link)), 0o700))
		check(t, os.Symlink(filepath.Join(outside, to), filepath.Join(dir, link)))
		err := ForgetMembers(t.Context(), dir, "dc1", []string{"s1"})
		if err == nil || !maps.Equal(before, checksums(t, outside)) {
			t.Errorf("%s is a link: got %v, or the other directory has changed", link, err)
		}
	}
}
