//go:build unix

package servers

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// configure writes a file among an agent's configuration, as Puppet does before it restarts the agent.
func configure(t *testing.T, a *agent, hcl string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(a.ConfigDir(), "30-new.hcl"), []byte(hcl), 0o600); err != nil {
		t.Fatal(err)
	}
}

// A CA gives a server the tag use_tls, although it has no certificate for RPC and dials in the clear.
func TestTLSForHTTPSOnly(t *testing.T) {
	t.Parallel()
	consultest.NeedVersion(t, 1, 12)
	files := consultest.NewUnstarted(t, config{CA: consultest.NewCA()}).TLS()
	servers := consultest.NewCluster(t, 3, consultest.Steady(config{Extra: fmt.Sprintf(`tls {
		defaults { ca_file = %q }
		https { cert_file = %q key_file = %q }
	}`, files.CA, files.ServerCert, files.ServerKey)}))
	for _, server := range servers {
		server.WaitRegistered()
	}
	consultest.WantQuiet(t, servers, func() {
		wait(t, servers[0], "--safe-to-stop").WantCode(0)
		command(servers[0].Agent, "doctor").Run(t).WantNoOutput("rpc_tls")
	})
}
