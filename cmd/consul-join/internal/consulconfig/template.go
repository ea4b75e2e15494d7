package consulconfig

import (
	"context"
	"errors"
	"strings"
	"text/template"
	"time"

	"github.com/hashicorp/go-sockaddr"
	socktemplate "github.com/hashicorp/go-sockaddr/template"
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
	tmpl, err := template.New("").Option("missingkey=error").
		Funcs(socktemplate.SourceFuncs).Funcs(socktemplate.SortFuncs).
		Funcs(socktemplate.FilterFuncs).Funcs(socktemplate.HelperFuncs).
		Parse(a.text)
	if err != nil {
		return nil, a.errorf("%s is not a valid go-sockaddr template; check its braces, quotes and function names", a.key)
	}

	// Some functions run "ip route" with no timeout, and can't be interrupted.
	var out boundedText
	done := make(chan error, 1)
	go func() {
		interfaces, err := sockaddr.GetAllInterfaces()
		if err == nil {
			err = tmpl.Execute(&out, interfaces)
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, a.errorf(`the template in %s did not finish (%w); check that "ip route" answers, or use GetInterfaceIP`, a.key, ctx.Err())
	case err := <-done:
		if errors.Is(err, errTooMuchOutput) {
			return nil, a.errorf("the template in %s prints more than 16 KiB, which is the limit; narrow it", a.key)
		}
		if err != nil {
			return nil, a.errorf(`the template in %s failed on this host; check its arguments, and that "ip" is installed if it needs the default route`, a.key)
		}
		return strings.Fields(string(out)), nil
	}
}

var errTooMuchOutput = errors.New("too much output")

type boundedText []byte

func (t *boundedText) Write(p []byte) (int, error) {
	if len(*t)+len(p) > maxAddressText {
		return 0, errTooMuchOutput
	}
	*t = append(*t, p...)
	return len(p), nil
}
