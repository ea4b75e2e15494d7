package deploytest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Root is a directory that is being filled to become a root file system.
type Root struct {
	t   testing.TB
	Dir string
}

// NewRoot makes an empty root, which lasts as long as the test.
func NewRoot(t testing.TB) Root {
	t.Helper()
	r := Root{t, t.TempDir()}
	Must(t, os.Chmod(r.Dir, 0o755))
	return r
}

// Mkdir makes directories.
func (r Root) Mkdir(paths ...string) {
	r.t.Helper()
	for _, path := range paths {
		Must(r.t, os.MkdirAll(filepath.Join(r.Dir, path), 0o755))
	}
}

// Write makes a file, and the directories above it.
func (r Root) Write(path, text string, mode os.FileMode) {
	r.t.Helper()
	r.Mkdir(filepath.Dir(path))
	Must(r.t, os.WriteFile(filepath.Join(r.Dir, path), []byte(text), mode))
}

// Copy copies a file of this machine, with its mode.
func (r Root) Copy(path, from string) {
	r.t.Helper()
	info, err := os.Stat(from)
	Must(r.t, err)
	r.Write(path, ReadFile(r.t, from), info.Mode().Perm())
}

// Link makes a symbolic link.
func (r Root) Link(path, target string) {
	r.t.Helper()
	r.Mkdir(filepath.Dir(path))
	Must(r.t, os.Symlink(target, filepath.Join(r.Dir, path)))
}

var libraryPath = regexp.MustCompile(`(/\S+) \(0x`)

// Install copies a program of this machine, with the libraries that it loads.
func (r Root) Install(path, from string) {
	r.t.Helper()
	r.Copy(path, from)
	listing, _ := exec.Command(Tool(r.t, "ldd"), from).Output() // it fails for a static program
	for _, library := range libraryPath.FindAllStringSubmatch(string(listing), -1) {
		r.Copy(library[1], library[1])
	}
}

// InstallBusybox adds a shell and the usual commands, in /bin.
func (r Root) InstallBusybox() {
	r.t.Helper()
	r.Install("/bin/busybox", Tool(r.t, "busybox"))
	for applet := range strings.FieldsSeq(Run(r.t, "busybox", "--list")) {
		if applet != "busybox" {
			r.Link("/bin/"+applet, "busybox")
		}
	}
}

// BlockCloudFacts keeps the Facter of the root at dir from asking a cloud's metadata address.
func (r Root) BlockCloudFacts(dir string) {
	r.t.Helper()
	const settings = `facts: { blocklist: ["EC2", "ec2_metadata", "ec2_userdata", "gce", "az_metadata", "cloud"] }`
	r.Write(dir+"/etc/facter/facter.conf", settings, 0o644)
	r.Write(dir+"/etc/puppetlabs/facter/facter.conf", settings, 0o644)
}
