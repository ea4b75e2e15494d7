package newer

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestAServerThatWasOffForTooLong(t *testing.T) {
	t.Parallel()
	consultest.NeedVersion(t, 1, 16)
	server := consultest.New(t, config{BootstrapExpect: 1})
	consultest.Eventually(t, func() error { _, err := os.Stat(filepath.Join(server.DataDir(), "server_metadata.json")); return err })
	server.Kill()
	examine(t, "doctor", server).Finds(69, "error agent_not_running")

	writeFile(t, server.DataDir(), "server_metadata.json", fmt.Sprintf(`{"last_seen_unix":%d}`, time.Now().AddDate(0, 0, -9).Unix()))
	server.StartInBackground()
	server.WaitLogged("server_rejoin_age_max")
	examine(t, "doctor", server).Finds(69, "error server_too_old").Says("9 days", "server_rejoin_age_max")

	// The fix that the finding names.
	server.Kill()
	writeFile(t, server.ConfigDir(), "30-age.hcl", `server_rejoin_age_max = "240h"`)
	examine(t, "doctor", server).Finds(69, "error agent_not_running")
	server.Start()
	server.WaitRegistered()
	examine(t, "doctor", server).Finds(0)
}
