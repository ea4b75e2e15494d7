package longrun

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
)

func TestConfigTokenGoesOnlyToItsAddressOrThisHost(t *testing.T) {
	t.Parallel()
	binary := clitest.Binary(t)
	if _, err := exec.LookPath("ip"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	// The namespace belongs to this thread, which ends with the test. What the
	// thread opens or starts is inside it.
	runtime.LockOSThread()
	needPrivilege(t, syscall.Unshare(syscall.CLONE_NEWNET))
	// A local route answers for addresses that no interface has: other hosts, to all appearances.
	for _, args := range []string{"link set lo up", "route add local 192.0.2.0/24 dev lo"} {
		must(t, exec.CommandContext(t.Context(), "ip", strings.Fields(args)...).Run())
	}

	const token = "recovery-s3cr3t"
	config := tempFile(t, fmt.Sprintf(`client_addr = "192.0.2.1" acl { tokens { agent_recovery = %q } }`, token))
	for _, tc := range []struct {
		name, addr string
		flags      []string
		wantToken  bool
	}{
		{"the address in the config", "192.0.2.1:8500", nil, true},
		{"this host", "127.0.0.1:8500", []string{"--http-addr", "127.0.0.1:8500"}, true},
		{"another host", "192.0.2.2:8500", []string{"--http-addr", "192.0.2.2:8500"}, false},
	} {
		var asked, sawToken atomic.Bool
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", tc.addr)
		must(t, err)
		api := &httptest.Server{Listener: listener, Config: &http.Server{
			Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				asked.Store(true)
				if strings.Contains(fmt.Sprint(r.URL, r.Header), token) {
					sawToken.Store(true)
				}
				w.WriteHeader(http.StatusInternalServerError)
			}),
		}}
		api.Start()
		cmd := exec.CommandContext(t.Context(), binary, append([]string{"check", "--config-file", config, "192.0.2.9"}, tc.flags...)...)
		cmd.Env = []string{"GORACE=atexit_sleep_ms=0", clitest.NoFinding}
		output, _ := cmd.CombinedOutput()
		api.Close()
		if !asked.Load() || sawToken.Load() != tc.wantToken {
			t.Errorf("%s: asked is %v, and sent the token is %v\n%s", tc.name, asked.Load(), sawToken.Load(), output)
		}
	}
}
