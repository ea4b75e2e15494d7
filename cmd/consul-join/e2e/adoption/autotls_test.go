//go:build unix

package adoption

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

const restarting = "restarting the agent with new addresses"

func TestRunFollowsAServerThatMovesBeforeTheCertificateIsSigned(t *testing.T) {
	parallel(t)
	cfg := config{CA: consultest.NewCA(), AutoEncrypt: true, GossipKey: consultest.NewGossipKey()}
	dns, list := dnstest.New(t), filepath.Join(t.TempDir(), "servers")
	point := func(server *agent) {
		publish(dns, server)
		write(t, list, server.Target())
	}
	point(consultest.NewUnstarted(t, cfg))

	runs := map[*agent]*clitest.Process{}
	for _, args := range [][]string{
		{"server.example.test"}, {srvName}, {"file=" + list}, {"--preflight=false", "exec=cat " + list},
	} {
		client := consultest.NewUnstarted(t, cfg)
		runs[client] = startUnder(t, client.Command(), append([]string{"--dns-server", dns.Addr().String()}, args...)...)
	}
	for _, run := range runs {
		run.WaitOutput("connection refused")
		run.WaitOutput("giving the agent its servers")
	}
	server := newServer(t, cfg)
	point(server)
	for client, run := range runs {
		run.WaitOutput(restarting)
		run.WaitOutput("msg=joined")
		server.WaitStatus(client.Name(), consultest.Alive)
	}
}

func TestRunNeverRestartsAnAgentThatHasItsCertificate(t *testing.T) {
	parallel(t)
	cfg := config{CA: consultest.NewCA(), AutoEncrypt: true}
	server, client := newServer(t, cfg), consultest.NewUnstarted(t, cfg)
	other := consultest.NewUnstarted(t, cfg)
	list := filepath.Join(t.TempDir(), "servers")
	write(t, list, server.Target())

	// With a wrong address the watcher never hears from the agent.
	run := startUnder(t, client.Command(), "--verbose", "--http-addr", consultest.NewAddr(t).String(), "file="+list)
	client.WaitLeader()
	write(t, list, other.Target())
	run.WaitOutput("needs no new addresses")
	if strings.Contains(run.Stderr(), restarting) {
		t.Errorf("a working agent was restarted:\n%s", run.Stderr())
	}
}

// Only one address is fit during the preflight, but the others may be all that is left a moment later.
func TestPreflightGivesAnAutoEncryptClientItsTargetsToo(t *testing.T) {
	parallel(t)
	cfg := config{CA: consultest.NewCA(), AutoEncrypt: true}
	first, client := newServer(t, cfg), consultest.NewUnstarted(t, cfg)
	echo := filepath.Join(t.TempDir(), "consul")
	write(t, echo, "#!/bin/sh\necho \"$@\"\n")
	must(t, os.Chmod(echo, 0o700))
	program := slices.Concat([]string{"--", echo}, client.Command()[1:])
	down, list := consultest.NewAddr(t).String(), filepath.Join(t.TempDir(), "servers")
	write(t, list, first.Target())

	result := clitest.Run(t, append([]string{"preflight", down, "localhost:1", "file=" + list}, program...)...).
		WantCode(0).WantOutput("Consul itself can't resolve the target file=")
	for _, want := range []string{first.LANAddr().String(), down, "localhost:1"} {
		if !strings.Contains(result.Stdout, `"`+want+`"`) {
			t.Errorf("the agent does not get %s: %s", want, result)
		}
	}
}
