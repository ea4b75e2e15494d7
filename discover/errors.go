package discover

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const (
	// MaxTargets is the most targets in one call of Parse, and the most names in
	// one file or one program's output.
	MaxTargets = 1024
	// MaxAddresses is the most addresses that one target may stand for.
	MaxAddresses = 10000

	maxCNAMEHops = 16
	maxListBytes = 1 << 20
)

var (
	// ErrHidden matches the error for a provider whose values Consul has
	// replaced by "hidden".
	ErrHidden = errors.New("the agent hides part of this target")
	// ErrLimit matches the error for input that is past one of the limits.
	ErrLimit = errors.New("over the limit")
	// ErrNoCloudHelper matches the error for a provider= target on a host that
	// lacks the program consul-join-cloud.
	ErrNoCloudHelper = errors.New("provider= needs the program " + cloudHelperName +
		": install it beside consul-join or on PATH (in consul-join's source, \"make cloud\" builds it)")
)

// ParseError reports text that is not a target. It never holds a credential.
type ParseError struct {
	Text    string // the text at fault
	Problem string // what is wrong with it
	Hint    string // what to write instead; may be empty
}

func (e *ParseError) Error() string {
	message := "bad target " + strconv.Quote(e.Text) + ": " + e.Problem
	if e.Hint != "" {
		message += "; " + e.Hint
	}
	return message
}

func badTarget(text, problem, hint string) *ParseError {
	return &ParseError{Text: shorten(oneLine(withoutSecrets(text)), 120), Problem: problem, Hint: hint}
}

func overLimit(limit int, of string) error {
	return fmt.Errorf("%w of %d %s", ErrLimit, limit, of)
}

var errListTooBig = fmt.Errorf("%w of 1 MiB in a list of targets", ErrLimit)

// unfinished is the error for a step whose context has ended.
func unfinished(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return timeoutError("did not finish in time")
}

// timeoutError matches context.DeadlineExceeded, and says so in plainer words.
type timeoutError string

func (e timeoutError) Error() string { return string(e) }
func (timeoutError) Unwrap() error   { return context.DeadlineExceeded }

// oneLine makes foreign text fit for one line of a terminal or a log.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.Join(strings.Fields(text), " "))
}

func shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "..."
}
