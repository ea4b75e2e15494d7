//go:build unix

package discover_test

import (
	"strings"
	"testing"

	"github.com/consul-join/consul-join/discover"
)

func TestTemplatesInAProvidersValues(t *testing.T) {
	echo := &discover.Resolver{CloudHelper: writeFile(t, "#!/bin/sh\ncat >&2; exit 1\n", 0o700)}
	const template = `{{ GetAllInterfaces | include "flags" "loopback" | include "type" "IPv4" | attr "address" }}`
	for value, want := range map[string]string{
		template:               "127.0.0.1",
		"at-" + template + "!": "at-127.0.0.1!",
		`"` + template + ` x"`: `"127.0.0.1 x"`,
		`"` + strings.ReplaceAll(template, `"`, `\"`) + `"`: "127.0.0.1",
		strings.ReplaceAll(template, `"`, "`"):              "127.0.0.1",
	} {
		text := "provider=aws tag_value=" + value + " tag_key=k"
		wantError(t, resolve(t, echo, text), "provider=aws tag_key=k tag_value="+want)
		if target := parseOne(t, text); parseOne(t, target.String()) != target {
			t.Errorf("%s does not parse back to itself", target)
		}
	}
	wantError(t, resolve(t, echo, `provider=aws tag_value={{ GetInterfaceIP "nosuch0" }}`), "matches nothing")
	if _, err := discover.Parse("provider=aws password=sesame{{ nosuch }}"); err == nil || strings.Contains(err.Error(), "sesame") {
		t.Errorf("got %v", err)
	}
}
