//go:build unix

package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// A real agent and Find read the same awkward directory, and must agree.
func TestAgreesWithConsul(t *testing.T) {
	agent := consultest.NewUnstarted(t, consultest.Config{})
	dir := agent.ConfigDir()
	dead := func() string { return consultest.NewAddr(t).String() }
	for name, text := range (files{
		"05-early.hcl":   `client_addr = "192.0.2.1" ports { serf_lan = 1 }`,
		"30-twice.hcl":   fmt.Sprintf("retry_join = [%q,]\r\nretry_join = [%q]\r\n", dead(), dead()),
		"4-twice.json":   fmt.Sprintf(`{"retry_join": [%q], "retry_join": [%q], "data_dir": null}`, dead(), dead()),
		"B-case.hcl":     fmt.Sprintf(`Retry_Join = [%q]`, dead()),
		"a-json.hcl":     fmt.Sprintf(`{"retry_join": [%q],}`, dead()),
		"empty.hcl":      "",
		"other.txt":      fmt.Sprintf(`retry_join = [%q]`, dead()),
		"upper.HCL":      fmt.Sprintf(`retry_join = [%q]`, dead()),
		"sub/linked.hcl": fmt.Sprintf(`retry_join = [%q]`, dead()),
		"sub/bare":       fmt.Sprintf(`retry_join = [%q]`, dead()),
		"z-address.hcl":  fmt.Sprintf(`client_addr = "192.0.2.1" addresses { http = "{{ print \"%s\" }}" }`, agent.IP()),
	}) {
		writeFile(t, filepath.Join(dir, name), text)
	}
	must(t, os.Symlink("sub/linked.hcl", filepath.Join(dir, "link")))
	must(t, os.Symlink("sub/bare", filepath.Join(dir, "link.hcl")))
	agent.Start()

	c := load(t, dir)
	if c.API.Address != agent.URL() {
		t.Fatalf("the API is at %s, not %s", agent.URL(), c.API.Address)
	}
	client, err := api.NewClient(&api.Config{Address: c.API.Address})
	must(t, err)
	self, err := client.Agent().Self()
	must(t, err)
	var retryJoin []any
	for _, v := range c.RetryJoin.Targets {
		retryJoin = append(retryJoin, v.String())
	}
	for name, got := range map[string]any{
		"RetryJoinLAN": retryJoin,
		"DataDir":      c.DataDir,
		"SerfPortLAN":  float64(c.Ports.LAN),
		"SerfPortWAN":  float64(c.Ports.WAN),
	} {
		if diff := cmp.Diff(self["DebugConfig"][name], got); diff != "" {
			t.Errorf("%s (-Consul +Find):\n%s", name, diff)
		}
	}
}
