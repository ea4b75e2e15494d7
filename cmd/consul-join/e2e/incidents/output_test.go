package incidents

import (
	"regexp"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestForMonitorsAndPipelines(t *testing.T) {
	t.Parallel()
	server := newServer(t, config{DefaultGossip: true})
	client := consultest.NewUnstarted(t, config{DefaultGossip: true})
	doctor := func(args ...string) clitest.Result {
		return clitest.Run(t, append([]string{"doctor", "--config-dir", client.ConfigDir()}, args...)...)
	}
	plugin := func(code int, state string, args ...string) {
		t.Helper()
		got := doctor(append(args, "--format", "nagios")...).WantCode(code)
		first := regexp.MustCompile(`^CONSUL ` + state + ` - [^|\n]+( \|( \w+=[\d.]+s?(;\d*){3})+)?\n[^|]*$`)
		if !first.MatchString(got.Stdout) || code < 3 != strings.Contains(got.Stdout, "|") ||
			strings.Contains(got.Stdout, "\nforged") {
			t.Errorf("want a plugin's output from %s", got)
		}
	}

	plugin(2, "CRITICAL")
	doctor("--format", "prometheus").WantCode(0).WantOutput(`consul_join_doctor_healthy{pool="lan"} 0`)
	plugin(3, "UNKNOWN", "--no|such\nforged")
	doctor("--mute", "no_server").WantCode(64).WantOutput("did you mean no_servers?")
	doctor("--format", "dot").WantCode(64)
	doctor("--mute", "agent_not_running").WantCode(0).WantOutput("muted error agent_not_running",
		"not fully checked: 1 muted finding")
	doctor("--wait", "--timeout", "1500ms").WantCode(69)

	waiting := clitest.Start(t, "doctor", "--wait", "--config-dir", client.ConfigDir())
	client.Start()
	doctor("--mute", "no_leader").WantCode(1)
	client.Join(server)
	waiting.Wait().WantCode(0).WantOutput("\nhealthy: no finding")

	if got := doctor().WantCode(0); strings.Contains(got.Stdout, "passed  ") || strings.Count(got.Stdout, "\n") > 2 {
		t.Errorf("want little more than the last line from %s", got)
	}
	doctor("--format", "prometheus", "file=/no/such").WantCode(0).WantOutput(`consul_join_doctor_healthy{pool="lan"} 1`,
		`consul_join_doctor_findings{code="unresolved",severity="warning",muted="false",pool="lan"} 1`)

	plugin(0, "OK")
	plugin(1, "WARNING", "file=/no|such\u2028file")
	plugin(0, "OK", "--mute", "unresolved", "file=/no|such")

	clitest.Run(t, "help", "quorum_lost").WantCode(0).WantOutput("Causes:", "peers.json")
	clitest.Run(t, "help", "quorom_lost").WantCode(64).WantOutput("did you mean quorum_lost?")
}
