package discover

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"unicode"
	"unique"

	"github.com/consul-join/consul-join/internal/addrtemplate"
)

const (
	maxTemplateBytes = 4096
	maxTemplateText  = 16 << 10 // about a thousand addresses
)

func hasTemplate(text string) bool { return strings.Contains(text, "{{") }

// readTemplate reads a go-sockaddr template and the port after it.
func (p *parser) readTemplate(text string) (Target, string, error) {
	text, bracketed := strings.CutPrefix(text, "[")
	end := templateEnd(text)
	source, rest := text[:end], text[end:]
	if bracketed {
		rest = strings.TrimPrefix(rest, "]")
		source, rest = source+rest[:wordEnd(rest)], rest[wordEnd(rest):]
	}
	source = strings.NewReplacer("\r\n", " ", "\n", " ", "\t", " ").Replace(source)
	switch {
	case len(source) > maxTemplateBytes:
		return Target{}, "", overLimit(maxTemplateBytes, "bytes in a template")
	case !isPrintable(source):
		return Target{}, "", badTarget(source, "the template holds a control character", "retype it")
	case !strings.HasPrefix(source, "{{") && !isNameRune(rune(source[0])):
		return Target{}, "", badTarget(source, "a template starts with {{ or with part of a name", "")
	}

	t := Target{kind: KindTemplate}
	if colon := strings.LastIndexByte(source, ':'); colon > strings.LastIndex(source, "}}") && strings.Contains(source, "}}") {
		port, bad := parsePort(source[colon+1:])
		if bad != nil {
			return Target{}, "", badTarget(source, bad.problem, bad.hint)
		}
		source, t.port = source[:colon], port
	}
	if err := addrtemplate.Check(source); err != nil {
		return Target{}, "", badTarget(source, "not a valid template: "+templateProblem(err),
			`a template looks like {{ GetInterfaceIP "eth0" }}; quote it as one argument`)
	}
	// A running template can't be stopped, so a stranger's must have no loop.
	words := strings.FieldsFunc(source, func(r rune) bool { return !unicode.IsLetter(r) })
	if p.origin == fromAgent && (slices.Contains(words, "range") || slices.Contains(words, "template")) {
		return Target{}, "", badTarget(source, "a template with a loop is not accepted from the agent's API", untrustedHint)
	}
	t.text, t.source = withPort(source, t.port), unique.Make(source)
	return t, rest, nil
}

// templateEnd returns the length of the template that text starts with. It ends
// as a word does, but not inside an action or a block, nor before a variable
// could be used.
func templateEnd(text string) int {
	blocks, declares := 0, false
	for i := 0; ; {
		next := strings.Index(text[i:], "{{")
		wordLength := wordEnd(text[i:])
		if next < 0 || next > wordLength && blocks <= 0 && !declares {
			return i + wordLength
		}
		action, _, closed := strings.Cut(text[i+next+len("{{"):], "}}")
		if !closed {
			return i + next + lineEnd(text[i+next:])
		}
		i += next + len("{{") + len(action) + len("}}")
		words := strings.Fields(strings.Trim(action, "-"))
		if len(words) == 0 {
			continue
		}
		switch words[0] {
		case "if", "range", "with", "block", "define":
			blocks++
		case "end":
			blocks--
		default:
			declares = blocks == 0 && strings.Contains(action, ":=") || declares
		}
	}
}

// templateProblem drops the position that text/template puts before its errors.
func templateProblem(err error) string {
	problem := strings.TrimPrefix(err.Error(), "template: ")
	problem = strings.TrimLeft(problem, digits+": ")
	return shorten(oneLine(strings.TrimPrefix(problem, `executing "" `)), 200)
}

// expandTemplate returns the list that a template stands for on this host.
func expandTemplate(ctx context.Context, source string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	list, err := addrtemplate.Expand(ctx, source, maxTemplateText)
	switch {
	case err == nil:
		return list, nil
	case errors.Is(err, addrtemplate.ErrTooLarge):
		return "", overLimit(maxTemplateText>>10, "KiB of text in a template")
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("%s; install that program, or name the interface with GetInterfaceIP", templateProblem(err))
	case ctx.Err() != nil:
		return "", unfinished(ctx)
	}
	return "", errors.New(templateProblem(err))
}
