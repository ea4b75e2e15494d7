package newer

import (
	"fmt"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// The API has one CA and RPC another, and the defaults that both override would suit neither.
func TestEachProtocolTakesItsOwnPartOfTheTLSStanza(t *testing.T) {
	t.Parallel()
	consultest.NeedVersion(t, 1, 12)
	ca := consultest.NewCA()
	server := newServer(t, config{CA: ca, DefaultGossip: true})
	client := consultest.NewUnstarted(t, config{HTTPS: true, DefaultGossip: true})
	files := func(from consultest.TLSFiles) string {
		return fmt.Sprintf("ca_file = %q\ncert_file = %q\nkey_file = %q", from.CA, from.ServerCert, from.ServerKey)
	}
	issuedBy := func(ca *consultest.CA) string { return files(consultest.NewUnstarted(t, config{CA: ca}).TLS()) }
	stanza := func(rpc string) {
		writeFile(t, client.ConfigDir(), "30-tls.hcl", fmt.Sprintf(`tls {
			defaults { %s
				verify_incoming = true
				verify_outgoing = true }
			https { %s }
			internal_rpc { %s
				verify_server_hostname = true }
		}`, issuedBy(consultest.NewCA()), files(client.TLS()), rpc))
	}

	stanza(issuedBy(ca))
	client.Start()
	outcome(t, "ensure", client, "--ready", server.Target()).Joins().Confirmed(true)
	client.WaitRegistered()
	consultest.WantQuiet(t, []*agent{server, client}, func() {
		examine(t, "doctor", client, server.Target()).Finds(0).Skips()
		examine(t, "survey", client, "--reach").Finds(0).Skips()
	})

	stanza("") // RPC now falls back on the defaults
	client.Restart()
	client.Join(server)
	examine(t, "doctor", client).Finds(1, "error rpc_tls").Says("unknown authority", server.RPCAddr().String())
}
