package consulconfig

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/consul-join/consul-join/internal/addrtemplate"
)

// TemplateTimeout is the time for the templates of one purpose, since they can run a program.
const TemplateTimeout = 10 * time.Second

const maxAddressText = 16 << 10 // for a template, and for what it prints

// Words returns the words of an address setting, after any go-sockaddr template in it.
func (s Setting) Words(ctx context.Context) ([]string, error) {
	if len(s.Value) > maxAddressText {
		return nil, s.Errorf("%s is longer than 16 KiB, which is the limit; shorten it", s.Key)
	}
	if !strings.Contains(s.Value, "{{") {
		return strings.Fields(s.Value), nil
	}
	// The library's errors quote the template, so none is passed on.
	if addrtemplate.Check(s.Value) != nil {
		return nil, s.Errorf("%s is not a valid go-sockaddr template; check its braces, quotes and function names", s.Key)
	}
	text, err := addrtemplate.Expand(ctx, s.Value, maxAddressText)
	switch {
	case err == nil:
		return strings.Fields(text), nil
	case errors.Is(err, addrtemplate.ErrTooLarge):
		return nil, s.Errorf("the template in %s prints more than 16 KiB, which is the limit; narrow it", s.Key)
	case ctx.Err() != nil:
		return nil, s.Errorf(`the template in %s did not finish (%w); `+
			`check that "ip route" answers, or use GetInterfaceIP`, s.Key, ctx.Err())
	}
	return nil, s.Errorf(`the template in %s failed on this host; check its arguments, `+
		`and that "ip" is installed if it needs the default route`, s.Key)
}
