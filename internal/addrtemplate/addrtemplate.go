// Package addrtemplate evaluates go-sockaddr templates, such as {{ GetPrivateIP }}.
// The library's own evaluator can neither check one without running it, nor
// bound its time or output. Errors may quote the template.
package addrtemplate

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"text/template"

	"github.com/hashicorp/go-sockaddr"
	socktemplate "github.com/hashicorp/go-sockaddr/template"

	"github.com/consul-join/consul-join/internal/uninterruptible"
)

// ErrTooLarge matches the error for a template that prints or builds a text past its limit.
var ErrTooLarge = errors.New("the template makes too much text")

// Check says why source is no template, without running it.
func Check(source string) error {
	_, err := compile(source)
	return err
}

// Expand returns what source prints on this host, limit bytes at most. If ctx
// ends first, it returns ctx's error.
func Expand(ctx context.Context, source string, limit int) (string, error) {
	// go-sockaddr runs "ip route" for some functions, and takes no context.
	return uninterruptible.Do(ctx, fmt.Sprint("template ", limit, " ", source), func() (string, error) {
		compiled, err := compile(source)
		if err != nil {
			return "", err
		}
		interfaces, err := sockaddr.GetAllInterfaces()
		if err != nil {
			return "", fmt.Errorf("can't list this host's interfaces: %w", err)
		}
		output := boundedText{limit: limit}
		if err := compiled.Funcs(boundedFuncs(limit)).Execute(&output, interfaces); err != nil {
			return "", err
		}
		return string(output.text), nil
	})
}

func compile(source string) (*template.Template, error) {
	return template.New("").Option("missingkey=error").
		Funcs(socktemplate.SourceFuncs).Funcs(socktemplate.SortFuncs).
		Funcs(socktemplate.FilterFuncs).Funcs(socktemplate.HelperFuncs).
		Parse(source)
}

type boundedText struct {
	limit int
	text  []byte
}

func (b *boundedText) Write(p []byte) (int, error) {
	if len(b.text)+len(p) > b.limit {
		return 0, ErrTooLarge
	}
	b.text = append(b.text, p...)
	return len(p), nil
}

// boundedFuncs holds each text that a template builds to the limit too. A
// deadline can't do that: 60 bytes that double a variable take gigabytes first.
func boundedFuncs(limit int) template.FuncMap {
	within := func(text string, err error) (string, error) {
		if len(text) > limit {
			return "", ErrTooLarge
		}
		return text, err
	}
	bounded := func(build func(...any) string) any {
		return func(args ...any) (string, error) { return within(build(args...), nil) }
	}
	return template.FuncMap{
		"print": bounded(fmt.Sprint), "println": bounded(fmt.Sprintln), "html": bounded(template.HTMLEscaper),
		"js": bounded(template.JSEscaper), "urlquery": bounded(template.URLQueryEscaper),
		"printf": func(format string, args ...any) (string, error) {
			if regexp.MustCompile(`%[^a-zA-Z%]*(\*|\d{4})`).MatchString(format) { // each may pad to a megabyte
				return "", ErrTooLarge
			}
			return within(fmt.Sprintf(format, args...), nil)
		},
		"join": func(attribute, separator string, addrs sockaddr.IfAddrs) (string, error) {
			return within(sockaddr.JoinIfAddrs(attribute, separator, addrs))
		},
	}
}
