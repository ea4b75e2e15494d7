//go:build unix

package longrun

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestHandingOverToAProgram(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, consultest.Config{}), newClient(t)
	notExecutable := tempFile(t, "#!/bin/sh\n")
	must(t, os.Chmod(notExecutable, 0o600))

	for _, tc := range []struct {
		name       string
		unmet, met []string
	}{
		{"ensure", []string{nowhere(t)}, []string{server.Target()}},
		{"wait", []string{"--members", "9"}, []string{"--members", "1"}},
	} {
		command := []string{tc.name, "--http-addr", client.URL()}
		handOver := func(program ...string) []string { return slices.Concat(command, tc.met, []string{"--"}, program) }

		t.Run(tc.name+" does not start it on failure", func(t *testing.T) {
			args := slices.Concat(command, tc.unmet, []string{"--timeout", "2s", "--", "sh", "-c", `echo "pro""gram ran"`})
			clitest.Run(t, args...).WantCode(1).WantNoOutput("program ran")
		})
		t.Run(tc.name+" becomes it", func(t *testing.T) {
			untouched := []string{"", "a b", "a,b", "--", "-http-addr", "--help", "-wan", "$HOME", "provider=aws", "\xff"}
			const script = `read -r line; printf '%s|' $$ "$KEPT" "$line" "$@"; exit 42`
			p := clitest.Command{
				Args:  handOver(append([]string{"sh", "-c", script, "sh"}, untouched...)...),
				Env:   []string{"KEPT=variable"},
				Stdin: "input\n",
			}.Start(t)
			want := fmt.Sprintf("%d|variable|input|%s|", p.PID(), strings.Join(untouched, "|"))
			if got := p.Wait().WantCode(42); !strings.HasSuffix(got.Stdout, want) {
				t.Errorf("want %q at the end of %s", want, got)
			}
		})
		t.Run(tc.name+" leaves signals to it", func(t *testing.T) {
			p := clitest.Start(t, handOver("sh", "-c", `echo "sleep""ing"; exec sleep 100`)...)
			p.WaitOutput("sleeping")
			p.Signal(syscall.SIGTERM)
			p.Wait().WantCode(-1)
		})
		t.Run(tc.name+" can't start it", func(t *testing.T) {
			clitest.Run(t, handOver("no-such-program")...).WantCode(127).WantOutput("no-such-program")
			clitest.Run(t, handOver(notExecutable)...).WantCode(126).WantOutput(notExecutable)
			clitest.Run(t, handOver()...).WantCode(64)
		})
	}
	server.WaitStatus(client.Name(), consultest.Alive)
}
