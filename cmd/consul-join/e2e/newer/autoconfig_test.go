package newer

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/netip"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// introduction gives a server's settings for auto_config, and a JWT that they accept.
func introduction(t *testing.T) (serverSettings, jwt string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	der, err := x509.MarshalPKIXPublicKey(public)
	must(t, err)
	encode := base64.RawURLEncoding.EncodeToString
	jwt = encode([]byte(`{"alg":"EdDSA"}`)) + "." + encode(fmt.Appendf(nil, `{"iat":%d,"exp":%d}`, time.Now().Unix(), time.Now().Add(time.Hour).Unix()))
	return fmt.Sprintf(`connect { enabled = true }
		auto_config { authorization {
			enabled = true
			static { jwt_validation_pub_keys = [%q] }
		} }`, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})), jwt + "." + encode(ed25519.Sign(private, []byte(jwt)))
}

func TestAutoConfig(t *testing.T) {
	t.Parallel()
	consultest.NeedVersion(t, 1, 9)
	authorizer, jwt := introduction(t)
	key := consultest.NewGossipKey()
	server := newServer(t, config{CA: consultest.NewCA(), GossipKey: key, ACL: true, DefaultGossip: true, Extra: authorizer})
	// Its files have no gossip key, no certificate, no agent token and no retry_join.
	newClient := func(t *testing.T, caFile string, servers ...netip.AddrPort) *agent {
		addresses := ""
		for _, addr := range servers {
			addresses += fmt.Sprintf("%q,", addr)
		}
		return consultest.NewUnstarted(t, config{DefaultGossip: true, Extra: fmt.Sprintf(`
			acl { tokens { agent_recovery = %q } }
			verify_outgoing = true
			verify_server_hostname = true
			ca_file = %q
			auto_config {
				enabled = true
				intro_token = %q
				server_addresses = [%s]
			}`, consultest.RecoveryToken, caFile, jwt, addresses)})
	}

	t.Run("a client that has its settings", func(t *testing.T) {
		client := newClient(t, server.TLS().CA)
		clitest.Run(t, "preflight", "--config-dir", client.ConfigDir(), "--write", filepath.Join(client.ConfigDir(), "join.hcl"), server.Target()).WantCode(0)
		client.Start()
		client.WaitLogged("Synced node info")
		client.WaitRegistered()
		consultest.WantQuiet(t, []*agent{server, client}, func() {
			outcome(t, "check", client, "--ready", server.Target()).IsJoined().Confirmed(true)
			examine(t, "doctor", client).Finds(0).Skips("raft").Result.WantNoOutput(key, jwt)
			examine(t, "survey", client, "--reach").Finds(0).Skips("raft", "commit")
		})

		// It keeps what it was given, so it would start without a server.
		client.Kill()
		examine(t, "doctor", client).Finds(69, "error agent_not_running")
	})
	t.Run("one under run whose targets change", func(t *testing.T) {
		client, list := newClient(t, server.TLS().CA), t.TempDir()
		writeFile(t, list, "servers", "")
		args := []string{"run", "--grace=1s", "file=" + filepath.Join(list, "servers"), "--"}
		run := clitest.Start(t, append(args, client.Command()...)...)
		defer run.Wait()
		defer run.Signal(syscall.SIGTERM)
		run.WaitOutput("waiting for a target to resolve")
		writeFile(t, list, "servers", consultest.NewUnstarted(t, config{}).Target())
		run.WaitOutput("giving the agent its servers")
		writeFile(t, list, "servers", server.Target())
		run.WaitOutput("restarting the agent with new addresses")
		server.WaitStatus(client.Name(), consultest.Alive)
	})
	t.Run("one that trusts another CA", func(t *testing.T) {
		client := newClient(t, consultest.NewUnstarted(t, config{CA: consultest.NewCA()}).TLS().CA, server.RPCAddr())
		client.StartInBackground()
		client.WaitLogged("unknown authority")
		examine(t, "doctor", client).Finds(69, "error awaiting_certificate", "error rpc_tls").Result.WantOutput(server.RPCAddr().String())
	})
	t.Run("one whose servers are gone", func(t *testing.T) {
		gone := consultest.NewAddr(t)
		client := newClient(t, server.TLS().CA, gone)
		client.StartInBackground()
		client.WaitLogged("connection refused")
		examine(t, "doctor", client).Finds(69, "error awaiting_certificate", "error rpc_unreachable").Result.WantOutput(gone.String())
	})
}
