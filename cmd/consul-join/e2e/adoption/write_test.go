package adoption

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

const srvName = "_gossip._tcp.example.test"

func publish(dns *dnstest.Server, server *agent) {
	dns.SetAddrs("server.example.test", server.IP())
	dns.SetSRV(srvName, dnstest.SRV{Host: "server.example.test", Port: server.LANAddr().Port()})
}

// startUnder starts the agent as the child of a run, and stops both when the test ends.
func startUnder(t *testing.T, argv []string, args ...string) *clitest.Process {
	t.Helper()
	run := clitest.Start(t, slices.Concat([]string{"run", "--grace", "1s"}, args, []string{"--"}, argv)...)
	t.Cleanup(func() { stop(run) })
	return run
}

func stop(run *clitest.Process) {
	if !run.Exited() {
		run.Signal(syscall.SIGTERM)
		run.Wait()
	}
}

func TestAnAutoEncryptClientNeedsOnlyAnSRVName(t *testing.T) {
	parallel(t)
	cfg := config{CA: consultest.NewCA(), AutoEncrypt: true, GossipKey: consultest.NewGossipKey()}
	dns := dnstest.New(t)
	args := []string{"--dns-server", dns.Addr().String(), srvName}
	byHCL, byJSON, byRun := consultest.NewUnstarted(t, cfg), consultest.NewUnstarted(t, cfg), consultest.NewUnstarted(t, cfg)

	// The second time, the server that they knew is gone, and another is at a new address.
	for range 2 {
		dns.SetSRV(srvName)
		run := startUnder(t, byRun.Command(), append([]string{"--preflight"}, args...)...)
		run.WaitOutput("waiting for a target to resolve")
		server := newServer(t, cfg)
		publish(dns, server)
		for name, client := range map[string]*agent{"join.hcl": byHCL, "join.json": byJSON} {
			preflight(t, client, append([]string{"--write", filepath.Join(client.ConfigDir(), name)}, args...)...).clears().gives(server)
			client.Start()
		}
		consultest.WantOnePool(t, server, byHCL, byJSON, byRun)
		for _, client := range []*agent{byHCL, byJSON, byRun} {
			client.WaitLeader()
		}
		run.WaitOutput("msg=joined")
		for _, a := range []*agent{server, byHCL, byJSON} {
			a.Kill()
		}
		stop(run)
	}
}

func TestTheWrittenFile(t *testing.T) {
	parallel(t)
	server := newServer(t, config{})
	for _, name := range []string{"join.hcl", "join.json"} {
		t.Run(name, func(t *testing.T) { testTheWrittenFile(t, server, name) })
	}
}

func testTheWrittenFile(t *testing.T, server *agent, name string) {
	node, dns := consultest.NewUnstarted(t, config{}), dnstest.New(t)
	saved, dead := filepath.Join(node.ConfigDir(), name), consultest.NewAddr(t).String()
	save := func(targets ...string) flight {
		return preflight(t, node, append([]string{"--write", saved, "--dns-server", dns.Addr().String()}, targets...)...)
	}
	publish(dns, server)
	if f := save(srvName, dead).clears("connection_refused").gives(server); !f.Changed {
		t.Errorf("not changed: %s", f.result)
	}
	text := read(t, saved)
	before, err := os.Stat(saved)
	must(t, err)
	if !strings.Contains(text, server.LANAddr().String()) || strings.Contains(text, dead) || before.Mode().Perm() != 0o644 {
		t.Errorf("mode %s, and text:\n%s", before.Mode(), text)
	}
	leftAlone := func(f flight) {
		t.Helper()
		after, err := os.Stat(saved)
		if must(t, err); f.Changed || !os.SameFile(before, after) || !after.ModTime().Equal(before.ModTime()) {
			t.Errorf("the file was written: %s", f.result)
		}
	}
	leftAlone(save(srvName).clears())
	leftAlone(save(server.WANAddr().String()).refuses("wrong_pool"))
	dns.SetFault(dnstest.FaultServFail)
	leftAlone(save(srvName).clears("unresolved").gives().says("left as it is"))

	// No command takes it for a source of targets.
	preflight(t, node).clears().gives()
	clitest.Run(t, "resolve", "--config-dir", node.ConfigDir()).WantCode(64).WantOutput(name).WantNoOutput(server.IP().String())

	// A reader that has the file open never sees it change.
	reader, err := os.Open(saved)
	must(t, err)
	defer func() { _ = reader.Close() }()
	save(dead).clears("connection_refused")
	held := make([]byte, 2*len(text))
	n, _ := reader.Read(held)
	if now := read(t, saved); string(held[:n]) != text || !strings.Contains(now, dead) || strings.Contains(now, server.LANAddr().String()) {
		t.Errorf("the old file has:\n%s\nand the new one:\n%s", held[:n], now)
	}
	if entries, _ := os.ReadDir(node.ConfigDir()); len(entries) != 2 {
		t.Errorf("the directory holds %v", entries)
	}

	own := filepath.Join(node.ConfigDir(), "10-agent.json")
	text = read(t, own)
	preflight(t, node, "--write", own, dead).clears("connection_refused").says("did not write this file")
	if read(t, own) != text {
		t.Error("the agent's own file was replaced")
	}
	preflight(t, node, "--write", filepath.Join(t.TempDir(), "none", name), dead).clears("connection_refused").says("not saved")

	link, behind := filepath.Join(t.TempDir(), name), filepath.Join(t.TempDir(), name)
	must(t, os.Symlink(behind, link))
	preflight(t, node, "--write", link, dead)
	if text := read(t, behind); !strings.Contains(text, fmt.Sprintf("%q", dead)) {
		t.Errorf("behind the link:\n%s", text)
	}
}
