package join

import "fmt"

// catch turns a panic into an error. Goroutines that this package starts run
// under it, since their panics would otherwise end the caller's process.
func catch(work func()) (bug *Error) {
	defer func() {
		if cause := recover(); cause != nil {
			bug = &Error{Reason: ReasonBug, Message: fmt.Sprint("internal error: ", cause)}
		}
	}()
	work()
	return nil
}
