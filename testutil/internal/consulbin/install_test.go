//go:build unix

package consulbin

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

// machine is a host with an empty PATH, and a release server on loopback.
type machine struct {
	Installer
	t     *testing.T
	path  string
	files fstest.MapFS
}

const sumsFile = "9.9.9/consul_9.9.9_SHA256SUMS"

func newMachine(t *testing.T) *machine {
	m := &machine{t: t, path: t.TempDir(), files: fstest.MapFS{}}
	t.Setenv("PATH", m.path)
	t.Setenv("CONSUL_BIN", "")
	server := httptest.NewServer(http.FileServerFS(m.files))
	t.Cleanup(server.Close)
	m.Installer = Installer{CacheDir: t.TempDir(), Release: Release{server.URL, "9.9.9"}, Progress: io.Discard}
	m.publish("consul")
	return m
}

// publish serves an archive that holds one file, and its true checksum.
func (m *machine) publish(name string) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	m.must(w.AddFS(fstest.MapFS{name: {Data: []byte("from the archive")}}))
	m.must(w.Close())
	m.files["9.9.9/"+m.Release.archiveName()] = &fstest.MapFile{Data: archive.Bytes()}
	m.files[sumsFile] = &fstest.MapFile{
		Data: fmt.Appendf(nil, "00  other.zip\n%x  %s\n", sha256.Sum256(archive.Bytes()), m.Release.archiveName()),
	}
}

func (m *machine) addProgram(name, content string) string {
	path := filepath.Join(m.path, name)
	m.must(os.WriteFile(path, []byte(content), 0o700))
	return path
}

func (m *machine) wantConsul(want string) {
	m.t.Helper()
	path, err := m.Ensure(m.t.Context())
	m.must(err)
	got, err := os.ReadFile(path)
	m.must(err)
	if string(got) != want {
		m.t.Errorf("%s holds %q, want %q", path, got, want)
	}
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func TestVariableBeatsPathWhichBeatsCacheWhichBeatsDownload(t *testing.T) {
	m := newMachine(t)
	m.wantConsul("from the archive")
	clear(m.files)
	m.wantConsul("from the archive")
	m.addProgram("consul", "from PATH")
	m.wantConsul("from PATH")
	t.Setenv("CONSUL_BIN", m.addProgram("other", "from CONSUL_BIN"))
	m.wantConsul("from CONSUL_BIN")
}

func TestCondaBeatsTheArchiveUnlessItFails(t *testing.T) {
	for _, tool := range []string{"micromamba", "mamba", "conda"} {
		t.Run(tool, func(t *testing.T) {
			m := newMachine(t)
			m.addProgram(tool, "#!/bin/sh\n/bin/mkdir -p \"$5/bin\" && printf '%s' \"$8 $9\" >\"$5/bin/consul\"\n")
			m.wantConsul("conda-forge consul")

			m = newMachine(t)
			m.addProgram(tool, "#!/bin/sh\nexit 1\n")
			m.wantConsul("from the archive")
		})
	}
}

func TestFailureNamesItsCauseAndKeepsNothing(t *testing.T) {
	for want, spoil := range map[string]func(*machine){
		"CONSUL_BIN does not name": func(m *machine) { m.t.Setenv("CONSUL_BIN", filepath.Join(m.path, "typo")) },
		"has checksum":             func(m *machine) { m.files["9.9.9/"+m.Release.archiveName()].Data[0]++ },
		"no checksum":              func(m *machine) { m.files[sumsFile].Data = nil },
		"404":                      func(m *machine) { delete(m.files, sumsFile) },
		"does not exist":           func(m *machine) { m.publish("README") },
	} {
		t.Run(want, func(t *testing.T) {
			m := newMachine(t)
			spoil(m)
			if _, err := m.Ensure(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
			if left, _ := os.ReadDir(m.CacheDir); len(left) > 0 {
				t.Errorf("left %v in the cache", left)
			}
		})
	}
}
