package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"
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

// Catch turns a panic into a failure. Every goroutine that the library starts
// runs under it, since its panic would otherwise end the caller's process.
func Catch(work func()) (bug *Error) {
	defer func() {
		if cause := recover(); cause != nil {
			bug = Fail(CodeBug, "internal error: %v", cause)
		}
	}()
	work()
	return nil
}

// RootCause strips the operation and the addresses from a network error. The
// local port among them would make every message a new one.
func RootCause(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	}
	return err
}

// Expired reports whether ctx has ended. A network call can time out a moment
// before the context that set its deadline says so.
func Expired(ctx context.Context) bool {
	deadline, has := ctx.Deadline()
	return ctx.Err() != nil || has && !time.Now().Before(deadline)
}
