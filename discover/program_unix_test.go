//go:build unix

package discover_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-join/consul-join/discover"
)

func script(t *testing.T, body string) string {
	t.Helper()
	return writeFile(t, "#!/bin/sh\n"+body+"\n", 0o700)
}

func TestExec(t *testing.T) {
	server, r := newDNS(t)
	server.SetAddrs("consul.test", ips(b)...)
	wantEndpoints(t, resolve(t, r, "exec=echo "+a+",consul.test"), a, b+" consul.test")

	showArguments := script(t, `printf '<%s>' "$@" >&2; exit 3`)
	wantError(t, resolve(t, r, "exec="+showArguments+` --tags a,b "c d" '$HOME;' *`), "exit status 3: <--tags><a,b><c d><$HOME;><*>")

	for command, says := range map[string]string{
		"no-such-program":                                      "not found",
		script(t, `echo "$0 is empty" >&2`):                    "is empty",
		script(t, `echo `+a+`; printf 'a\n\033b' >&2; exit 1`): "exit status 1: a \ufffdb",
	} {
		result := resolve(t, r, "exec="+command)
		wantError(t, result, says)
		if isPermanent(result.Err) {
			t.Errorf("%v would not be retried", result.Err)
		}
	}
	for _, command := range []string{"yes", "echo exec=true", "echo 192.0.2.256"} {
		if err := resolve(t, r, "exec="+command).Err; !isPermanent(err) {
			t.Errorf("%s: %v would be retried", command, err)
		}
	}
}

func TestExecKeepsSecrets(t *testing.T) {
	for _, name := range []string{"CONSUL_HTTP_TOKEN", "CONSUL_HTTP_AUTH", "CONSUL_JOIN_TOKEN", "CONSUL_JOIN_TARGETS", "NOTIFY_SOCKET"} {
		t.Setenv(name, secret)
	}
	t.Setenv("ORDINARY", secret)
	_, r := newDNS(t)
	wantError(t, resolve(t, r, "exec="+script(t, "env | grep "+secret+" | cut -d= -f1 >&2; echo end >&2; exit 1")), "exit status 1: ORDINARY end")

	echo := script(t, `echo "bad: $*" >&2; exit 1`)
	for _, args := range []string{"--token S", "--api-key=S", "-H 'Authorization: Bearer S'", "https://u:S@h.test", "https://h.test/?sig=S"} {
		result := resolve(t, r, "exec="+echo+" "+strings.ReplaceAll(args, "S", secret))
		wantError(t, result, "(hidden)")
		if strings.Contains(result.Err.Error(), secret) {
			t.Errorf("%s: %v", args, result.Err)
		}
	}
}

func newFIFO(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestExecLeavesNoProcess(t *testing.T) {
	for name, ending := range map[string]string{"cancelled": "wait", "finished": "echo " + a} {
		t.Run(name, func(t *testing.T) {
			// The program's child holds the FIFO open for as long as it lives.
			fifo := newFIFO(t)
			target := parseOne(t, "exec="+script(t, `exec 3>"$1"; trap '' TERM; sleep 600 & echo started >&3; `+ending)+" "+fifo)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			done := make(chan discover.Result, 1)
			go func() { done <- new(discover.Resolver).Resolve(ctx, target) }()
			reader, err := os.Open(fifo)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = reader.Close() }()
			if _, err := io.ReadFull(reader, make([]byte, len("started"))); err != nil {
				t.Fatal(err)
			}
			if ending == "wait" {
				cancel()
				wantError(t, <-done, "canceled")
			} else {
				wantEndpoints(t, <-done, a)
			}
			closed := make(chan struct{})
			go func() { _, _ = io.Copy(io.Discard, reader); close(closed) }()
			select {
			case <-closed:
			case <-time.After(30 * time.Second):
				t.Error("the program's child still runs")
			}
		})
	}
}

func TestFileThatNeverEnds(t *testing.T) {
	r, fifo := new(discover.Resolver), newFIFO(t)
	wantError(t, resolve(t, r, "file="+fifo), "lists no addresses")
	wantError(t, resolve(t, r, "file=/dev/zero"), "1 MiB")

	writer, err := os.OpenFile(fifo, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = writer.Close() }()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	wantError(t, r.Resolve(ctx, parseOne(t, "file="+fifo)), "did not finish in time")
}

// The helper's own tests cover the real one, through this same Resolver.
func TestProviderTalksToTheHelper(t *testing.T) {
	const target = "provider=aws secret_access_key=" + secret + " region=r"
	helper := func(body string) *discover.Resolver { return &discover.Resolver{CloudHelper: script(t, body)} }
	wantEndpoints(t, resolve(t, helper(`test $# = 0 && grep -qx 'provider=aws region=r secret_access_key=`+secret+`' && echo `+a), target), a)
	wantError(t, resolve(t, helper("cat >&2; exit 2"), target), "provider=aws region=r secret_access_key=(hidden)")

	t.Setenv("PATH", t.TempDir())
	for _, r := range []*discover.Resolver{{}, {CloudHelper: "/no/such/helper"}} {
		if err := resolve(t, r, target).Err; !errors.Is(err, discover.ErrNoCloudHelper) || !strings.Contains(err.Error(), "make cloud") {
			t.Errorf("got %v", err)
		}
	}
	if err := os.Rename(script(t, "echo "+b), filepath.Join(os.Getenv("PATH"), "consul-join-cloud")); err != nil {
		t.Fatal(err)
	}
	wantEndpoints(t, resolve(t, new(discover.Resolver), target), b)
}
