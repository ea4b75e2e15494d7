package main

import (
	"errors"
	"net/netip"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/consul-join/consul-join/testutil/dnstest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"consul-join": main})
}

// The scripts cover what needs no agent. e2e covers the rest, against real Consul.
func TestScripts(t *testing.T) {
	dns := dnstest.New(t)
	dns.SetCNAME("consul.example.test", "servers.example.test")
	dns.SetAddrs("servers.example.test", netip.MustParseAddr("127.0.0.11"), netip.MustParseAddr("127.0.0.12"))
	dns.SetSRV("_gossip._tcp.example.test", dnstest.SRV{Host: "servers.example.test", Port: 9301})

	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("CONSUL_JOIN_DNS_SERVER", dns.Addr().String())
			env.Setenv("CONSUL_HTTP_ADDR", "unix:///no/such/consul.sock")
			env.Setenv("CONSUL_JOIN_FIND_CONFIG", "false")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits CODE ARG... runs consul-join, and wants that exit code.
func exits(script *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := script.Exec("consul-join", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		script.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		script.Fatalf("exit code %d, want %s", code, args[0])
	}
}
