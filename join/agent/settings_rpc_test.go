package agent

import (
	"fmt"
	"path/filepath"
	"testing"
)

// Each case is two files, read in order.
type twoFiles struct{ first, second string }

func (f twoFiles) load(t *testing.T) *Profile {
	t.Helper()
	return load(t, files{"a.hcl": f.first, "b.hcl": f.second}.write(t))
}

func TestAgentToken(t *testing.T) {
	const agent, fallback = `acl { tokens { agent = "new" } } `, `acl { tokens { default = "default" } } `
	for texts, want := range map[twoFiles]string{
		{`acl { tokens { agent_recovery = "r" } }`, ""}: "",
		{agent + `acl_agent_token = "old"`, ""}:         "new",
		{agent, `acl_agent_token = "old"`}:              "old",
		{agent, fallback}:                               "new",
		{`acl_agent_token = "old"`, fallback}:           "old",
		{fallback + `acl_token = "old"`, ""}:            "default",
		{fallback, `acl_token = "old"`}:                 "old",
		{agent + fallback, `acl_agent_token = ""`}:      "default",
	} {
		if got := string(texts.load(t).Tokens.Own()); got != want {
			t.Errorf("%q: got %q, want %q", texts, got, want)
		}
	}
}

func TestRPC(t *testing.T) {
	const old = `ca_file = "ca" ca_path = "dir" cert_file = "cert" key_file = "key"`
	own := func(text string) string { return "tls { internal_rpc { " + text + " } }" }
	defaults := func(text string) string { return "tls { defaults { " + text + " } }" }
	for texts, want := range map[twoFiles]string{
		{"", ""}:                           ",,, consul",
		{old, `domain = "example."`}:       "ca,dir,cert,key example",
		{old, defaults(`ca_file = "new"`)}: "new,dir,cert,key consul",
		{own(`ca_file = "a" ca_path = "" cert_file = "c" key_file = "k"`), old}:               "a,,c,k consul",
		{`tls { https { ca_file = "h" verify_incoming = true verify_outgoing = true } }`, ""}: ",,, consul",
		{`verify_outgoing = true`, ""}:                                           ",,, consul outgoing",
		{own(`verify_outgoing = false`), defaults(`verify_outgoing = true`)}:     ",,, consul",
		{`verify_server_hostname = true`, `verify_outgoing = false`}:             ",,, consul outgoing hostname",
		{defaults(`verify_server_hostname = true`), ""}:                          ",,, consul outgoing hostname",
		{own(`verify_server_hostname = true`), `verify_server_hostname = false`}: ",,, consul",
		{`verify_incoming = true`, ""}:                                           ",,, consul incoming",
		{`verify_incoming_rpc = true`, `verify_incoming = false`}:                ",,, consul incoming",
		{`verify_incoming = true`, `verify_incoming_rpc = false`}:                ",,, consul incoming",
		{own(`verify_incoming = false`), `verify_incoming = true`}:               ",,, consul",
	} {
		rpc := texts.load(t).RPC
		got := fmt.Sprintf("%s,%s,%s,%s %s", rpc.CAFile, rpc.CAPath, rpc.CertFile, rpc.KeyFile, rpc.Domain)
		if rpc.VerifyOutgoing {
			got += " outgoing"
		}
		if rpc.VerifyIncoming {
			got += " incoming"
		}
		if rpc.VerifyServerHostname {
			got += " hostname"
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", texts, got, want)
		}
	}

	dir := files{"a.hcl": own(`key_file = "tls/key.pem"`), "tls/key.pem": ""}.write(t)
	if got, want := load(t, dir).RPC.KeyFile, filepath.Join(dir, "tls", "key.pem"); got != want {
		t.Errorf("a relative path: got %q, want %q", got, want)
	}
}
