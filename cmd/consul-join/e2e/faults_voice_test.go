package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestALookSpeaksAsTheAgentWould(t *testing.T) {
	t.Parallel()
	const sendsClear = "encrypt_verify_incoming = false\nencrypt_verify_outgoing = false"
	key := consultest.NewGossipKey()
	wantConflict := func(t *testing.T, server, namesake *agent) {
		t.Helper()
		ensure(t, namesake, "--config-dir", namesake.ConfigDir(), "--retry-max", "1", server.Target()).exits(78, "name_conflict")
		wantJoins(t, namesake, 0)
	}
	for name, servers := range map[string]config{
		"in the clear, to a pool without a key":             {},
		"in the clear, to a pool that encrypts its answers": {GossipKey: key, Extra: "encrypt_verify_incoming = false"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := newServer(t, servers)
			wantConflict(t, server, consultest.New(t, config{Name: server.Name(), GossipKey: key, Extra: sendsClear}))
		})
	}
	t.Run("past an old keyring", func(t *testing.T) {
		t.Parallel()
		server := newServer(t, config{GossipKey: key})
		namesake := consultest.New(t, config{Name: server.Name(), GossipKey: key, Extra: "disable_keyring_file = true"})
		old := fmt.Appendf(nil, "[%q]", consultest.NewGossipKey())
		if err := os.WriteFile(filepath.Join(namesake.DataDir(), "serf", "local.keyring"), old, 0o600); err != nil {
			t.Fatal(err)
		}
		wantConflict(t, server, namesake)
	})
}

func TestAnAgentThatHoldsBackItsAccount(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	// Their wait for a leader outlasts the test.
	servers := consultest.NewCluster(t, 2, config{Extra: `performance { rpc_hold_timeout = "10m" }`})
	stuck, member, stranger := servers[0], servers.NewClient(config{}), newClient(t)
	local := stuck.API().Agent()
	if err := local.CheckRegister(&api.AgentCheckRegistration{Name: "app", AgentServiceCheck: api.AgentServiceCheck{TTL: "1h"}}); err != nil {
		t.Fatal(err)
	}
	servers[1].Kill()
	consultest.Eventually(t, func() error {
		if stuck.Leader() != "" {
			return errors.New("it still has a leader")
		}
		return nil
	})
	check(t, stuck, member.Target()).isJoined().warns("leader")

	go func() { _ = local.PassTTL("app", "") }() // it waits for the leader, too
	stuck.WaitHoldingBack()
	check(t, stuck, member.Target()).isJoined().warns("leader")
	check(t, stuck, stranger.Target()).exits(1, "join_needed", "unsure")
	check(t, stuck).exits(1, "unsure").says("did not answer /v1/agent/self in time")
	joins := stuck.Joins()
	ensure(t, stuck, stranger.Target(), "--timeout", "4s").exits(1, "unsure")
	wantJoins(t, stuck, joins)
}

func TestTheStatusAPIsOwnWordsAreKept(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, config{CA: consultest.NewCA()}), consultest.New(t, config{CA: consultest.NewCA()})
	client.Join(server)
	consultest.Eventually(t, func() error {
		if got := clitest.Run(t, "check", "--http-addr", client.URL(), server.Target()); !strings.Contains(got.Stdout+got.Stderr, "x509") {
			return fmt.Errorf("want x509 from %s", got)
		}
		return nil
	})
}

func TestWANJoinsAreOffWithMeshGateways(t *testing.T) {
	t.Parallel()
	if out, _ := exec.CommandContext(t.Context(), consultest.Need(t), "version").Output(); strings.HasPrefix(string(out), "Consul v1.7.") {
		t.Skip("mesh gateways federate from Consul 1.8 on")
	}
	server := newServer(t, config{CA: consultest.NewCA(), Extra: "primary_datacenter = \"dc1\"\nconnect {\nenabled = true\nenable_mesh_gateway_wan_federation = true\n}"})
	abroad := wanTarget(newServer(t, config{Datacenter: "dc2"}))
	check(t, server, "--wan", abroad).exits(78, "wan_unavailable").says("mesh gateways")
	ensure(t, server, "--wan", abroad).exits(78, "wan_unavailable").atOnce().says("mesh gateways")
}
