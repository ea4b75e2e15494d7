package consulconfig

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/consul-join/consul-join/internal/addrtemplate"
)

const (
	templateTimeout = 10 * time.Second
	maxAddressText  = 16 << 10 // for a template, and for what it prints
)

// expand returns the words of an address setting, after any go-sockaddr template in it.
func (a assignment) expand(ctx context.Context) ([]string, error) {
	if len(a.text) > maxAddressText {
		return nil, a.errorf("%s is longer than 16 KiB, which is the limit; shorten it", a.key)
	}
	if !strings.Contains(a.text, "{{") {
		return strings.Fields(a.text), nil
	}
	// The library's errors quote the template, so none is passed on.
	if addrtemplate.Check(a.text) != nil {
		return nil, a.errorf("%s is not a valid go-sockaddr template; check its braces, quotes and function names", a.key)
	}
	text, err := addrtemplate.Expand(ctx, a.text, maxAddressText)
	switch {
	case err == nil:
		return strings.Fields(text), nil
	case errors.Is(err, addrtemplate.ErrTooLarge):
		return nil, a.errorf("the template in %s prints more than 16 KiB, which is the limit; narrow it", a.key)
	case ctx.Err() != nil:
		return nil, a.errorf(`the template in %s did not finish (%w); check that "ip route" answers, or use GetInterfaceIP`, a.key, ctx.Err())
	}
	return nil, a.errorf(`the template in %s failed on this host; check its arguments, and that "ip" is installed if it needs the default route`, a.key)
}
