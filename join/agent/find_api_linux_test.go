package agent

import (
	"net"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAListeningUnixSocketCanBeTheAPI(t *testing.T) {
	dir, self := t.TempDir(), process{pid: os.Getpid()}
	datagrams, err := net.ListenPacket("unixgram", filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer datagrams.Close()
	if _, got := self.openPorts(); got != "" {
		t.Errorf("took %s for the API", got)
	}

	want := filepath.Join(dir, "api")
	api, err := net.Listen("unix", want)
	if err != nil {
		t.Fatal(err)
	}
	defer api.Close()
	if _, got := self.openPorts(); got != want {
		t.Errorf("the API is at %s, and got %q", want, got)
	}
}
