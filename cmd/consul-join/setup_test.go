package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Making a set-up contacts nothing, so these addresses are never dialled.
func TestATokenFromTheConfigurationStaysWithItsAgent(t *testing.T) {
	file := filepath.Join(t.TempDir(), "consul.hcl")
	config := `client_addr = "192.0.2.7"` + "\n" + `acl { tokens { agent_recovery = "sesame" } }`
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{
		"":                    true,
		"192.0.2.7":           true,
		"127.0.0.1:9500":      true,
		"localhost":           true,
		"/run/consul.sock":    true,
		"192.0.2.7:9500":      false,
		"192.0.2.8":           false,
		"consul.example.test": false,
		"localhost.example":   false,
	} {
		in := &invocation{getenv: func(name string) string { return map[string]string{"CONSUL_HTTP_ADDR": address}[name] }}
		if err := in.parse([]string{"check", "--find-config=false", "--config-file", file}); err != nil {
			t.Fatal(err)
		}
		s, err := in.newSetup(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		used := slices.Contains(s.settings, setting{Name: "token", Value: hiddenValue, Source: file})
		if used != want || (len(s.warnings) == 0) != want {
			t.Errorf("at %q: token used: %v, with warnings %q", address, used, s.warnings)
		}
	}
}

func TestFollowIsAlsoAVariable(t *testing.T) {
	for line, want := range map[string]string{
		"ensure": "any", "watch": "any", "preflight": "any", "run -- sh": "any", "check --follow replacement": "replacement",
	} {
		in := &invocation{getenv: func(name string) string { return map[string]string{"CONSUL_JOIN_FOLLOW": "any"}[name] }}
		if err := in.parse(strings.Fields(line)); err != nil {
			t.Fatal(err)
		}
		in.findConfig = false
		s, err := in.newSetup(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if got := s.config.Follow.String(); got != want {
			t.Errorf("%s follows %s, want %s", line, got, want)
		}
	}
}
