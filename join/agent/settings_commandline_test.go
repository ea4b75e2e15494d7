package agent

import (
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
)

func loadCommand(t *testing.T, env map[string]string, argv ...string) *Profile {
	t.Helper()
	return read(t, Options{Program: argv, Getenv: func(name string) string { return env[name] }})
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFlagsMergeAsInConsul(t *testing.T) {
	dir := files{"a.hcl": `retry_join = ["file"] client_addr = "127.0.0.2" node_name = "file" datacenter = "file" ports { http = 1, serf_lan = 2 }`}.write(t)
	c := loadCommand(t, nil, "env", "A=b", "/opt/consul-1.2", "agent", "-hcl", `retry_join = ["hcl"] datacenter = "hcl"`,
		"-ui", "--client=127.0.0.3", "-log-level", "info", "-http-port", "-1", "-https-port", "3", "-server", "-config-dir", dir,
		"-retry-join", "flag", "-node=flag", "-datacenter", "flag", "-encrypt=a2V5==", "-data-dir", "/data", "-bind", "127.0.0.4")
	var targets []string
	for _, target := range c.RetryJoin.Targets {
		targets = append(targets, target.String())
	}
	wantText(t, strings.Join(targets, " "), "flag file hcl")
	wantText(t, strings.Join([]string{
		c.API.Address, string(c.Gossip.Key), c.DataDir, c.Name, c.Datacenter, c.Bind.String(),
	}, " "),
		"https://127.0.0.3:3 a2V5== /data flag hcl 127.0.0.4")
	if !c.Server || c.Ports.LAN != 2 {
		t.Errorf("server %v, port %d", c.Server, c.Ports.LAN)
	}

	c = loadCommand(t, nil, "consul", "agent", "-config-format=hcl",
		"-config-dir", files{"agent.conf": `node_name = "conf"`}.write(t))
	wantText(t, c.Name, "conf")
}

func TestOnlyAnAgentHasACommandLine(t *testing.T) {
	for _, line := range []string{"", "agent", "consul members", "nomad agent -bind=1", "docker-entrypoint.sh version"} {
		if paths := consulconfig.CommandLine("", strings.Fields(line), func(string) string { return "" }); paths != nil {
			t.Errorf("%q gave %d sources", line, len(paths))
		}
	}
}

func TestWhatTheImagesEntrypointAdds(t *testing.T) {
	devices, err := net.Interfaces()
	must(t, err)
	loopback := devices[slices.IndexFunc(devices, func(d net.Interface) bool { return d.Flags&net.FlagLoopback != 0 })].Name
	env := map[string]string{
		"CONSUL_CONFIG_DIR": files{
			"a.hcl": `client_addr = "127.0.0.2" ports { http = 1 }`, "local.json": `{"encrypt": "stale"}`, "z.hcl": `node_name = "z"`,
		}.write(t),
		"CONSUL_LOCAL_CONFIG":   `{"node_name": "local", "ports": {"http": 2}}`,
		"CONSUL_BIND_INTERFACE": loopback, "CONSUL_CLIENT_INTERFACE": loopback,
	}
	c := loadCommand(t, env, "/usr/local/bin/docker-entrypoint.sh", "agent")
	wantText(t, strings.Join([]string{
		c.API.Address, c.DataDir, string(c.Gossip.Key), c.Name, c.Bind.String(),
	}, " "), "http://127.0.0.1:2 /consul/data  z 127.0.0.1")
	c = loadCommand(t, env, "docker-entrypoint.sh", "agent", "-client=127.0.0.5")
	wantText(t, c.API.Address, "http://127.0.0.5:2")
	c = loadCommand(t, env, "docker-entrypoint.sh", "consul", "agent", "-config-dir", env["CONSUL_CONFIG_DIR"])
	wantText(t, c.API.Address+c.DataDir, "http://127.0.0.2:2")
}

func TestStoredTokens(t *testing.T) {
	const configured = `acl { tokens { agent_recovery = "r" agent = "a" } }`
	for _, tc := range []struct {
		stored, keep, want string
		broken             bool
	}{
		{`{"agent_recovery": "R", "default": "D"}`, "true", "R a", false},
		{`{"agent_master": "R", "agent": "A"}`, "true", "R A", false},
		{`{"agent_recovery": "R"}`, "false", "r a", false},
		{`{"agent_recovery": "s3cr3t`, "true", "r a", true},
	} {
		data := files{"acl-tokens.json": tc.stored}.write(t)
		c := loadCommand(t, nil, "consul", "agent", "-data-dir", data, "-hcl", configured,
			"-hcl", "acl { enable_token_persistence = "+tc.keep+" }")
		wantText(t, string(c.Tokens.Recovery+" "+c.Tokens.Own()), tc.want)
		err := c.Tokens.StoredErr
		if (err != nil) != tc.broken ||
			err != nil && (strings.Contains(err.Error(), secret) || !strings.Contains(err.Error(), filepath.Base(data))) {
			t.Errorf("%s: %v", tc.stored, err)
		}
	}
}
