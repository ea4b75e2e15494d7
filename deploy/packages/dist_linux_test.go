package main

import (
	"debug/buildinfo"
	"debug/elf"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
)

const sumsName = "consul-join_1.2.3_SHA256SUMS"

func wantLines(t *testing.T, what, got string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(strings.SplitSeq(got, "\n"))); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestAnotherCloneGivesTheSameBytes(t *testing.T) {
	t.Parallel()
	first := must(t, dist)
	second, err := buildDist("second clone", "umask 077; export TZ=UTC-9 GOAMD64=v2 CONSUL_JOIN_JSON=true")
	deploytest.Must(t, err)
	sh(t, "", `diff -r "$FIRST" "$SECOND"`, "FIRST="+first, "SECOND="+second)
}

func TestChecksumsCoverEveryFile(t *testing.T) {
	t.Parallel()
	names := []string{
		"consul-join_1.2.3_linux_amd64.tar.gz", "consul-join_1.2.3-1_amd64.deb", "consul-join-1.2.3-1.x86_64.rpm",
		"consul-join_1.2.3_linux_arm64.tar.gz", "consul-join_1.2.3-1_arm64.deb", "consul-join-1.2.3-1.aarch64.rpm",
		"consul-join_1.2.3_darwin_arm64.tar.gz", "consul-join_1.2.3_windows_amd64.zip",
	}
	verified := sh(t, must(t, dist), "LC_ALL=C sha256sum --check --strict "+sumsName)
	wantLines(t, "verified", strings.ReplaceAll(verified, ": OK", ""), names...)
	wantLines(t, "dist", sh(t, must(t, dist), "ls -A"), append(names, sumsName)...)
}

func TestEachArchiveHasItsBinaryAndTheNoticesForIt(t *testing.T) {
	t.Parallel()
	need(t, "tar", "unzip")
	dir := t.TempDir()
	sh(t, dir, `for archive in "$DIST"/*.tar.gz; do tar -xf "$archive"; done; unzip -q "$DIST"/*.zip`, "DIST="+must(t, dist))
	for _, s := range []system{{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "arm64"}, {"windows", "amd64"}} {
		top := filepath.Join(dir, "consul-join_1.2.3_"+s.String())
		binary := filepath.Join(top, s.executable("consul-join"))
		sh(t, top, `test -x "$BINARY"; test -s man/consul-join.1.gz; test -s completions/_consul-join`, "BINARY="+binary)
		sh(t, top, "test -s README.md; test -s docs/install.md")
		info, err := buildinfo.ReadFile(binary)
		deploytest.Must(t, err)
		for _, want := range []debug.BuildSetting{{Key: "GOOS", Value: s.os}, {Key: "GOARCH", Value: s.arch}, {Key: "CGO_ENABLED", Value: "0"}} {
			if !slices.Contains(info.Settings, want) {
				t.Errorf("%s was built with %v, want %v", s, info.Settings, want)
			}
		}
		if s.os == "linux" {
			wantStatic(t, binary)
			wantLines(t, "systemd/", sh(t, top, "ls systemd"), slices.Collect(maps.Values(systemdFiles))...)
		}

		notices := deploytest.ReadFile(t, filepath.Join(top, "NOTICES.txt"))
		wanted := []string{"No licence has been chosen", "The Go standard library", "Mozilla Public License"}
		for _, dependency := range info.Deps {
			wanted = append(wanted, "======== "+dependency.Path+"@"+dependency.Version+": ")
		}
		for _, want := range wanted {
			if !strings.Contains(notices, want) {
				t.Errorf("the notices for %s lack %q", s, want)
			}
		}
	}
}

func wantStatic(t *testing.T, path string) {
	t.Helper()
	binary, err := elf.Open(path)
	deploytest.Must(t, err)
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Errorf("%s needs a dynamic loader", path)
	}
}

// systemdFiles maps a path in the packages to its source in deploy/systemd.
var systemdFiles = map[string]string{
	"/etc/default/consul-join":                            "consul-join.env",
	"/usr/lib/systemd/system/consul-join.service":         "consul-join.service",
	"/usr/lib/systemd/system/consul-join-watch.service":   "consul-join-watch.service",
	"/usr/lib/systemd/system/consul-join-refused.path":    "consul-join-refused.path",
	"/usr/lib/systemd/system/consul-join-refused.service": "consul-join-refused.service",
	"/usr/share/consul-join/consul-type-exec.conf":        "consul-type-exec.conf",
	"/usr/share/consul-join/consul-preflight.conf":        "consul-preflight.conf",
}

// packaged lists the files of both formats, and some more, as "MODE OWNER PATH".
func packaged(t *testing.T, more ...string) []string {
	t.Helper()
	manual := sh(t, filepath.Join(scratch, "origin"), "git ls-files README.md CHANGELOG.md CONTRIBUTING.md docs")
	for page := range strings.FieldsSeq(manual) {
		more = append(more, "/usr/share/doc/consul-join/"+page)
	}
	lines := []string{"-rwxr-xr-x root/root /usr/bin/consul-join"}
	for _, path := range slices.Concat(more, slices.Collect(maps.Keys(systemdFiles)), []string{
		"/usr/share/man/man1/consul-join.1.gz",
		"/usr/share/bash-completion/completions/consul-join",
		"/usr/share/fish/vendor_completions.d/consul-join.fish",
	}) {
		lines = append(lines, "-rw-r--r-- root/root "+path)
	}
	return lines
}

func TestDebHasItsFilesAndEnablesNothing(t *testing.T) {
	t.Parallel()
	need(t, "dpkg-deb")
	for _, arch := range []string{"amd64", "arm64"} {
		ask := func(script string) string {
			return sh(t, must(t, dist), script, "DEB=consul-join_1.2.3-1_"+arch+".deb")
		}
		wantLines(t, "files", ask(`dpkg-deb --contents "$DEB" | awk '!/^d/ { print $1, $2, substr($6, 2) }'`),
			packaged(t, "/usr/share/zsh/vendor-completions/_consul-join", "/usr/share/doc/consul-join/copyright")...)
		wantLines(t, "control files", ask(`dpkg-deb --ctrl-tarfile "$DEB" | tar -t`), "./control", "./conffiles", "./md5sums")
		wantLines(t, "fields", ask(`dpkg-deb --field "$DEB" Version Architecture Depends`), "Version: 1.2.3-1", "Architecture: "+arch)
	}
	root := installed(t)
	for path, source := range systemdFiles {
		if deploytest.ReadFile(t, root+path) != deploytest.ReadFile(t, filepath.Join(scratch, "origin/deploy/systemd", source)) {
			t.Errorf("%s is not %s", path, source)
		}
	}
}

func TestRPMHasItsFilesAndEnablesNothing(t *testing.T) {
	t.Parallel()
	need(t, "rpm")
	for arch, goarch := range map[string]string{"x86_64": "amd64", "aarch64": "arm64"} {
		ask := func(query string) string {
			return sh(t, must(t, dist), `rpm --dbpath "$DB" consul-join-1.2.3-1.`+arch+".rpm "+query, "DB="+t.TempDir())
		}
		ask("--checksig")
		wantLines(t, "files", ask(`-qp --qf '[%{FILEMODES:perms} %{FILEUSERNAME}/%{FILEGROUPNAME} %{FILENAMES}\n]' | grep -v ^d`),
			packaged(t, "/usr/share/zsh/site-functions/_consul-join", "/usr/share/licenses/consul-join/NOTICES.txt")...)
		wantLines(t, "settings", ask(`-qp --qf '[%{FILEFLAGS:fflags} %{FILENAMES}\n]' | grep ^c`), "cn /etc/default/consul-join")
		wantLines(t, "scripts", ask("-qp --scripts --triggers"), "")
		wantLines(t, "fields", ask(`-qp --qf '%{NEVRA}\n%{LICENSE}'`), "consul-join-1.2.3-1."+arch, "No licence has been chosen yet")

		archived := sh(t, must(t, dist), "tar -xOf consul-join_1.2.3_linux_"+goarch+".tar.gz --wildcards '*/consul-join' | sha256sum | cut -c -64")
		wantLines(t, "the binary's digest", ask(`-qp --dump | awk '$1 == "/usr/bin/consul-join" { print $4 }'`), archived)
	}
}

func TestBadRequestsAreNamedAndLeaveNothing(t *testing.T) {
	t.Chdir(strings.TrimPrefix(must(t, origin), "file://"))
	out := t.TempDir()
	for _, c := range []struct{ version, systems, nfpm, epoch, want string }{
		{"1.0 -X main.other=1", "linux/amd64", "", "", "may hold only"},
		{tag, "linux/x86", "", "", `"linux/x86" is no system`},
		{tag, " ", "", "", "names no system"},
		{tag, "linux/amd64", "", "yesterday", "SOURCE_DATE_EPOCH"},
		{tag, "linux/amd64", "./no-nfpm", "", "no-nfpm"},
	} {
		t.Setenv("SOURCE_DATE_EPOCH", c.epoch)
		if err := run(mainProduct, c.version, c.systems, out, c.nfpm); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	wantLines(t, "left behind", sh(t, out, "ls -A"), "")
}

func TestNoticesFindNestedTermsAndRefuseAModuleWithNone(t *testing.T) {
	root := t.TempDir()
	sh(t, root, "mkdir -p vendored/deep unused; echo 'package p' >license.go; echo unused >unused/LICENSE")
	used := []string{filepath.Join(root, "vendored", "deep")}
	if _, err := appendNotices(nil, "m@v1", root, used); err == nil || !strings.Contains(err.Error(), "m@v1 has no licence file") {
		t.Errorf("with no licence: got %v", err)
	}
	deploytest.Must(t, os.WriteFile(filepath.Join(root, "vendored", "COPYING.md"), []byte("Terms.\n"), plain))
	got, err := appendNotices(nil, "m@v1", root, used)
	if want := "\n======== m@v1: vendored/COPYING.md\n\nTerms.\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
