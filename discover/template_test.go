package discover_test

import (
	"errors"
	"testing"

	"github.com/consul-join/consul-join/discover"
)

func TestTemplates(t *testing.T) {
	_, r := newDNS(t)
	wantEndpoints(t, resolve(t, r, `{{ GetAllInterfaces | include "address" "^127.0.0.1" | attr "address" }}:8301`), "127.0.0.1:8301")
	wantEndpoints(t, resolve(t, r, `{{ "`+a+` 2001:db8::1" }}:8301`), a+":8301", "[2001:db8::1]:8301")
	wantError(t, resolve(t, r, `{{ GetInterfaceIP "no-such-interface" }}:8301`), "matches no address")
	wantError(t, resolve(t, r, `{{ GetAllInterfaces | include "colour" "red" }}`), "colour")
	if err := resolve(t, r, `{{ range 200000 }}`+a+` {{ end }}`).Err; !errors.Is(err, discover.ErrLimit) {
		t.Errorf("endless output: %v", err)
	}
}
