// Package addrtemplate evaluates go-sockaddr templates, such as {{ GetPrivateIP }}.
// The library's own evaluator can neither check one without running it, nor
// bound its time or output. Errors may quote the template.
package addrtemplate

import (
	"context"
	"errors"
	"fmt"
	"text/template"

	"github.com/hashicorp/go-sockaddr"
	socktemplate "github.com/hashicorp/go-sockaddr/template"

	"github.com/consul-join/consul-join/internal/uninterruptible"
)

// ErrTooLarge matches the error for a template that prints more than its limit, or builds too much text.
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
		if err := compiled.Funcs(boundedFuncs()).Execute(&output, interfaces); err != nil {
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
