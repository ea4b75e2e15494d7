package newer

import (
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// Only Consul Enterprise keeps a replica from voting. The open-source agent
// tags itself as one and is left out of bootstrap_expect, but autopilot then
// makes it a voter like any other server.
func TestAReadReplica(t *testing.T) {
	t.Parallel()
	consultest.NeedVersion(t, 1, 9)
	cfg := config{BootstrapExpect: 2, DefaultGossip: true, Extra: "autopilot { server_stabilization_time = \"1s\" last_contact_threshold = \"5s\" }\n"}
	first, second := consultest.New(t, cfg), consultest.New(t, cfg)
	cfg.Extra += "read_replica = true"
	replica := consultest.New(t, cfg)

	outcome(t, "ensure", replica, first.Target()).Joins()
	for _, command := range []string{"doctor", "survey"} {
		examine(t, command, replica, first.Target()).Finds(1, "error awaiting_servers").Says("1 of 2", "("+first.Name()+")")
	}

	// Two servers that expect two are not a cluster yet, so this is no merge.
	outcome(t, "ensure", first, "--ready", second.Target()).Joins()
	clitest.Run(t, "wait", "--http-addr", first.URL(), "--voters", "3").WantCode(0)
	replica.WaitRegistered()
	examine(t, "doctor", replica, first.Target()).Finds(0).Skips()
	examine(t, "survey", replica, "--reach").Finds(0).Skips()
}
