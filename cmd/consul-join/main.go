// Command consul-join gets a Consul agent into its cluster, keeps it there,
// and says why when it can't. Run "consul-join help" for its commands.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/child"
	"github.com/consul-join/consul-join/join"
)

func main() {
	os.Exit(execute(os.Args[1:], os.Getenv, os.Stdout, os.Stderr))
}

// invocation is one command line, parsed, with its way to the user.
type invocation struct {
	options
	console
	command *command
	getenv  func(string) string
}

// execute runs a command line and returns its exit code.
func execute(args []string, getenv func(string) string, stdout, stderr *os.File) (exitCode int) {
	in := &invocation{getenv: getenv, console: newConsole(stdout, stderr, getenv)}
	defer in.sink.Flush()
	defer func() {
		if cause := recover(); cause != nil {
			exitCode = in.fail(bug(cause))
		}
		exitCode = in.afterOutput(exitCode)
		if in.nagios() {
			exitCode = min(exitCode, nagiosUnknown)
		}
		// Docker knows only these two, and reserves 2.
		if in.healthcheck && exitCode != 0 && in.command != nil && in.command.id&(cmdCheck|cmdExplain|cmdDoctor) != 0 {
			exitCode = 1
		}
	}()
	if err := in.parse(args); err != nil {
		return in.fail(err)
	}
	in.followSupervisor()
	child.ReapOrphans()
	return in.command.run(in)
}

// afterOutput gives the exit code of a command whose result may not have been written.
func (in *invocation) afterOutput(exitCode int) int {
	err := in.stdout.failure
	if err == nil {
		return exitCode
	}
	if errors.Is(err, syscall.EPIPE) {
		return exitBySignal + int(syscall.SIGPIPE) // as any program in a pipeline
	}
	in.stderr.line(in.stderr.paint(red, "consul-join:"), "the result was not written: "+err.Error())
	if in.command != nil && in.command.id&printData != 0 {
		return cmp.Or(exitCode, 1)
	}
	return exitCode // it is the verdict, and still true
}

// fail ends a command that has no report of its own.
func (in *invocation) fail(err error) int {
	problem, known := errors.AsType[*join.Error](err)
	if !known {
		problem = usageError("", "%v", err)
	}
	report := problem.Report()
	report.Pool = in.pool()
	switch {
	case in.nagios():
		in.printNagiosUnknown(report.Message, report.Hint)
	case in.json:
		in.stdout.json(report)
	default:
		in.stderr.line(in.stderr.paint(red, "consul-join:"), report.Message)
		in.stderr.line(in.stderr.paint(bold, "next:"), report.Hint)
	}
	return report.Reason.ExitCode()
}

func (in *invocation) interrupted(caught syscall.Signal, work string) int {
	in.fail(&join.Error{Reason: join.ReasonInterrupted, Message: "a signal stopped the " + work})
	return exitBySignal + int(caught)
}

func usageError(hint, format string, args ...any) *join.Error {
	return &join.Error{Reason: join.ReasonUsage, Message: fmt.Sprintf(format, args...), Hint: hint}
}

func bug(cause any) *join.Error {
	return &join.Error{Reason: join.ReasonBug, Message: fmt.Sprint("internal error: ", cause)}
}

// onPanic, when it is deferred, hands a panic to handle as a bug.
func onPanic(handle func(*join.Error)) {
	if cause := recover(); cause != nil {
		handle(bug(cause))
	}
}
