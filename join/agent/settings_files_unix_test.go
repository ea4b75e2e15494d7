//go:build unix

package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/consul-join/consul-join/internal/filestate"
	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
)

func TestPipeAndDeviceAreRefused(t *testing.T) {
	dir := t.TempDir()
	must(t, unix.Mkfifo(filepath.Join(dir, "a.hcl"), 0o600))
	loadError(t, dir, "a.hcl: a pipe, socket or device")
	loadError(t, "/dev/zero", "a pipe, socket or device")
}

func TestSymbolicLinks(t *testing.T) {
	dir := files{"store/real.json": `{"encrypt": "k"}`}.write(t)
	must(t, os.Symlink("store/real.json", filepath.Join(dir, "link")))
	must(t, os.Symlink("store", filepath.Join(dir, "directory.hcl")))
	must(t, os.Symlink("root@host.1234", filepath.Join(dir, ".#editing.hcl")))
	if got := describe(load(t, dir), true); got != "Encrypt=k@link" {
		t.Errorf("got %q", got)
	}
	must(t, os.Symlink("store/lost.hcl", filepath.Join(dir, "lost.hcl")))
	loadError(t, dir, "lost.hcl: no such file")
}

func TestSlowTemplateEndsWithTheContext(t *testing.T) {
	dir := files{"a.hcl": `client_addr = "{{ range 20000000 }}{{ end }}127.0.0.1"`}.write(t)
	p := newProfile(Nowhere, nil)
	var err error
	p.config, err = consulconfig.Read(t.Context(), []consulconfig.Path{{Name: dir}}, consulconfig.SettingsOnly)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := p.findListeners(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the deadline", err)
	}
}

func TestFingerprint(t *testing.T) {
	root := files{"v1/a.hcl": "a = 1", "v2/a.hcl": "a = 2", "new": "a = 3"}.write(t)
	in := func(name string) string { return filepath.Join(root, name) }
	// Equal sizes and times leave only the files' identities to go by.
	for _, name := range []string{"v1/a.hcl", "v2/a.hcl", "new"} {
		must(t, os.Chtimes(in(name), time.Unix(1, 0), time.Unix(1, 0)))
	}
	paths := []consulconfig.Path{{Name: in("current")}}
	last := consulconfig.Fingerprint(paths)
	for _, step := range []struct {
		name    string
		do      func() error
		changes bool
	}{
		{"directory appears", func() error { return os.Symlink("v1", in("current")) }, true},
		{"nothing", func() error { return nil }, false},
		{"link swapped", func() error { return errors.Join(os.Remove(in("current")), os.Symlink("v2", in("current"))) }, true},
		{"file replaced", func() error { return os.Rename(in("new"), in("v2/a.hcl")) }, true},
		{"file edited", func() error { return os.WriteFile(in("v2/a.hcl"), []byte("a = 4"), 0o600) }, true},
		{"file added", func() error { return os.WriteFile(in("v2/b.json"), nil, 0o600) }, true},
		{"other file added", func() error { return os.WriteFile(in("v2/notes.txt"), nil, 0o600) }, false},
		{"mode changed", func() error { return os.Chmod(in("v2/b.json"), 0o400) }, true},
		{"file removed", func() error { return os.Remove(in("v2/b.json")) }, true},
	} {
		must(t, step.do())
		now := consulconfig.Fingerprint(paths)
		if changed := now != last; changed != step.changes {
			t.Errorf("%s: changed is %v", step.name, changed)
		}
		last = now
	}
}

func TestFingerprintOfCertificates(t *testing.T) {
	dir := files{"old.pem": ""}.write(t)
	before := filestate.Fingerprint(dir)
	writeFile(t, filepath.Join(dir, "new.pem"), "")
	if filestate.Fingerprint(dir) == before {
		t.Error("a new certificate went unseen")
	}
}
