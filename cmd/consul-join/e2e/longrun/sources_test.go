//go:build unix

package longrun

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestSourcesAreReadAgainEachRound(t *testing.T) {
	t.Parallel()
	server := newServer(t, consultest.Config{})
	for name, prefix := range map[string]string{"file": "file=", "exec": "exec=cat "} {
		t.Run(name, func(t *testing.T) {
			client, list := newClient(t), filepath.Join(t.TempDir(), "servers")
			w := watch(t, "--http-addr", client.URL(), prefix+list)
			w.waitRounds(1)
			for _, text := range []string{"", nowhere(t)} {
				writeFile(t, list, text)
				w.waitRounds(1)
				w.wantReady(false)
			}
			writeFile(t, list, fmt.Sprintf("\ufeff# servers\r\n\r\n%s", server.Target()))
			w.waitJoinedTo(server, client)
		})
	}
}

func TestAFailingProgramIsQuoted(t *testing.T) {
	t.Parallel()
	program := tempFile(t, "#!/bin/sh\necho 'the inventory is down' >&2\nexit 3\n")
	clitest.Run(t, "check", "--http-addr", newClient(t).URL(), "exec="+program).WantCode(68).WantOutput("the inventory is down")
}

func TestMissingCloudHelper(t *testing.T) {
	t.Parallel()
	agent := newClient(t)
	for _, command := range []string{"resolve", "ensure", "watch"} {
		clitest.Command{Args: []string{command, "--http-addr", agent.URL(), offlineProvider(t)}, Env: []string{"PATH=" + t.TempDir()}}.
			Run(t).WantCode(64).WantOutput("consul-join-cloud").WantNoOutput("s3cr3t")
	}
}
