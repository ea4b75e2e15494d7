package join

import (
	"cmp"
	"errors"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Error is a failure with its cause and the next step.
type Error struct {
	Reason  Reason
	Message string
	Hint    string // empty for the reason's usual next step
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Report returns the report of a run that ended with this error.
func (e *Error) Report() Report { return reportOf((*cluster.Error)(e)) }

func reportOf(f *cluster.Error) Report {
	hint := cmp.Or(f.Hint, cluster.UsualHint(f.Reason))
	return Report{Reason: f.Reason, Message: f.Message, Hint: hint, Warnings: []string{}, Targets: []TargetReport{}}
}

// exported gives a failure of the internal packages as the [*Error] that callers know.
func exported(err error) error {
	if f, ok := errors.AsType[*cluster.Error](err); ok {
		return (*Error)(f)
	}
	return err
}

// imported is the way back, for the errors of a caller's own Agent or Network.
func imported(err error) error {
	if e, ok := errors.AsType[*Error](err); ok {
		return (*cluster.Error)(e)
	}
	return err
}
