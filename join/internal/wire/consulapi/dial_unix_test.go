//go:build unix

package consulapi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestAPipeThatNeverEndsIsGivenUp(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	writer, err := os.OpenFile(pipe, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	for _, config := range []Config{{CAFile: pipe}, {CAPath: filepath.Dir(pipe)}, {CertFile: pipe, KeyFile: pipe}, {TokenFile: pipe}} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if _, err := New(ctx, config); err == nil || !strings.Contains(err.Error(), "did not end in time") {
			t.Errorf("%+v: got %v", config, err)
		}
		cancel()
	}
}

func TestOnlyTheSystemSaysThatNothingListens(t *testing.T) {
	for _, address := range []string{consultest.NewAddr(t).String(), "/no/such/socket"} {
		client, err := New(t.Context(), Config{Address: address})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := client.Self(t.Context()); !NothingListens(err) {
			t.Errorf("%s: got %v", address, err)
		}
	}
	guarded := clientOf(t, Config{}, http.NotFound)
	guarded.SetGuard(func(context.Context, net.Addr) error { return errors.New("refused by the guard") })
	if _, err := guarded.Self(t.Context()); err == nil || NothingListens(err) {
		t.Errorf("with a guard that objects: got %v", err)
	}
}

func TestAnAPIOnIPv6LoopbackIsFound(t *testing.T) {
	consultest.NeedOwnIPs(t)
	ip := consultest.NewAddr(t).Addr() // for the test's own requests
	agent := consultest.New(t, consultest.Config{IP: ip, IPv6: true, Extra: fmt.Sprintf(`client_addr = "%s ::1"`, ip)})
	for _, try := range []bool{true, false} {
		client, err := New(t.Context(), Config{Address: fmt.Sprint("127.0.0.1:", agent.HTTPAddr().Port()), TryIPv6Loopback: try})
		if err != nil {
			t.Fatal(err)
		}
		if self, err := client.Self(t.Context()); (self.Name == agent.Name()) != try {
			t.Errorf("with TryIPv6Loopback %t: got %q and %v", try, self.Name, err)
		}
		client.Close()
	}
}
