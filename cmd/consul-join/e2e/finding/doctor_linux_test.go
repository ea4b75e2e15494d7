package finding

import (
	"fmt"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func wantStartWithoutWarning(t *testing.T, preflight clitest.Command) {
	t.Helper()
	started := preflight.Start(t)
	started.WaitOutput("Log data will now stream")
	if said := started.Stdout() + started.Stderr(); strings.Contains(said, "cannot_start") {
		t.Error(said)
	}
}

// Each of these agents starts, though its files, or its user alone, would not let it.
func TestAStartThatNeedsMoreThanTheFiles(t *testing.T) {
	t.Parallel()
	t.Run("a flag frees a port", func(t *testing.T) {
		t.Parallel()
		h := newHost(t)
		a := h.newAgent(consul, config{BootstrapExpect: 1, HTTPS: true, Extra: "ports { http = 8500, https = 8500 }"})
		start := []string{"preflight", "--", "/run/consul", "agent", "-config-dir", a.ConfigDir()}
		consultest.Eventually(t, func() error { // on a busy machine, consul validate is not waited for
			if got := h.run(consul, start...).WantCode(1); !strings.Contains(got.Stderr, "cannot_start") {
				return fmt.Errorf("no warning without the flag, from %s", got)
			}
			return nil
		})
		wantStartWithoutWarning(t, h.command(consul, append(start, "-http-port=-1")...))
		h.run(root, "doctor", "--json", "--wait").Diagnosis().Finds(0)
	})
	t.Run("the intro token is in the environment", func(t *testing.T) {
		t.Parallel()
		consultest.NeedVersion(t, 1, 9)
		h := newHost(t)
		a := h.newAgent(consul, config{CA: consultest.NewCA(),
			Extra: fmt.Sprintf("auto_config { enabled = true, server_addresses = [%q] }", consultest.NewAddr(t))})
		preflight := h.command(consul, "preflight", "--", "/run/consul", "agent", "-config-dir", a.ConfigDir())
		preflight.Env = []string{"CONSUL_INTRO_TOKEN=any"}
		wantStartWithoutWarning(t, preflight)
	})
	t.Run("a group opens a file", func(t *testing.T) {
		t.Parallel()
		h := newHost(t)
		a := h.newAgent(consul, config{BootstrapExpect: 1})
		secrets := a.ConfigDir() + "/30-secrets.hcl"
		h.sh(root, `echo 'node_meta { rack = "a" }' >"$1"; chown 0:950 "$1"; chmod 640 "$1"`, secrets)
		a.user = root
		a.launch([]string{"setpriv", "--groups=950", "--reuid=900", "--regid=900", "/run/consul", "agent"},
			"-config-dir", a.ConfigDir())
		h.run(root, "doctor", "--json", "--wait").Diagnosis().Finds(0)

		h.sh(root, `chgrp 951 "$1"`, secrets)
		h.run(root, "doctor", "--json").Diagnosis().Finds(0, "warning cannot_start").Says("can't read " + secrets)
	})
}

func TestAMonitorThatCannotReadTheAgentsFiles(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	a := h.newAgent(consul, config{BootstrapExpect: 1, ACL: true}).start()
	a.WaitRegistered()
	h.run(stranger, "doctor", "--format=nagios", "--http-addr", a.URL()).WantCode(3).
		WantOutput("access_denied: this user can't read", "config", "permission denied").WantNoOutput("recovery token")
}
