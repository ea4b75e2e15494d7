package main

import (
	"strings"
	"testing"
)

func TestACommandFollowsTheRunOfItsContainer(t *testing.T) {
	const run = "consul-join run --http-addr 127.0.0.1:8555 127.0.0.7 -- consul agent"
	for _, c := range []struct{ first, own, want string }{
		{run, "check", "http://127.0.0.1:8555 127.0.0.7"},
		{"/sbin/docker-init -- /bin/" + run, "check 127.0.0.8", "http://127.0.0.1:8555 127.0.0.8"},
		{"consul-join watch 127.0.0.7", "doctor", "http://127.0.0.1:8500 127.0.0.7"},
		{"consul-join run --http-addr 127.0.0.2:1 -- sh", "check", "http://127.0.0.2:1"},
		{run, "check --http-addr 127.0.0.3:1", "http://127.0.0.3:1"},
		{"npm run 127.0.0.7 -- consul agent -http-port 8555", "check", "http://127.0.0.1:8500"},
	} {
		in := &invocation{getenv: func(string) string { return "" }}
		if err := in.parse(strings.Fields(c.own)); err != nil {
			t.Fatal(err)
		}
		in.follow(strings.Fields(c.first))
		in.findConfig = false
		s, err := in.newSetup(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		s.client.Close()
		got := spaced(s.config.Targets)
		for _, setting := range s.settings {
			if setting.Name == "http-addr" {
				got = strings.TrimSpace(setting.Value + " " + got)
			}
		}
		if got != c.want {
			t.Errorf("%q beside %q: got %q, want %q", c.own, c.first, got, c.want)
		}
	}
}
