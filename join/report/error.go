package report

import (
	"errors"
	"fmt"
)

// Error is a cause, in words, with the next step.
type Error struct {
	Reason  Code
	Message string
	Hint    string // empty for the reason's usual next step
	Cause   error  // what it was made from, where that is known
}

// Unwrap gives the cause.
func (f *Error) Unwrap() error { return f.Cause }

func (f *Error) Error() string { return f.Message }

// Fail makes a failure with the reason's usual next step.
func Fail(reason Code, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// WithHint sets the next step.
func (f *Error) WithHint(hint string) *Error {
	f.Hint = hint
	return f
}

// AsFailure gives an error whose cause is not known the fallback reason.
func AsFailure(err error, fallback Code) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return &Error{Reason: fallback, Message: err.Error(), Cause: err}
}
