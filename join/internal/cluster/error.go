package cluster

import (
	"context"
	"errors"
	"net"
	"os"
	"time"

	"github.com/consul-join/consul-join/join/report"
)

// Catch turns a panic into a failure. Every goroutine that the library starts
// runs under it, since its panic would otherwise end the caller's process.
func Catch(work func()) (bug *report.Error) {
	defer func() {
		if cause := recover(); cause != nil {
			bug = report.Fail(report.CodeBug, "internal error: %v", cause)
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
