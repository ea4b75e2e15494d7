// Command consul-join-cloud finds addresses through Consul's cloud auto-join
// providers. consul-join runs it for each provider= target. It is a program and
// a module of its own because the cloud SDKs are many times consul-join's size.
//
// It reads one expression on standard input and prints one address a line. On
// failure it prints one line without credentials on standard error, and exits 64
// if the expression can never work, or else 1.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
)

// version is set by the linker.
var version = "dev"

const (
	exitFailed = 1
	exitUsage  = 64
)

const usage = `Usage: echo 'provider=NAME KEY=VALUE ...' | consul-join-cloud
       consul-join-cloud --help [PROVIDER]
       consul-join-cloud --version

Prints the addresses that a cloud auto-join expression selects, one a line.
consul-join runs this program for each provider= target. The expression is read
from standard input, because it may hold credentials.

Providers: %s
`

// usageError is a mistake that no retry can mend.
type usageError string

func (e usageError) Error() string { return string(e) }

func main() {
	stdout, stderr := os.Stdout, os.Stderr
	// The SDKs log as they please, and nothing censors that.
	log.SetOutput(io.Discard)
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		os.Stdout, os.Stderr = null, null
	}

	output, err := run(os.Args[1:], os.Stdin)
	if err == nil {
		_, err = io.WriteString(stdout, output)
	}
	if err == nil {
		return
	}
	_, _ = fmt.Fprintln(stderr, "consul-join-cloud:", err)
	if _, ok := errors.AsType[usageError](err); ok {
		os.Exit(exitUsage)
	}
	os.Exit(exitFailed)
}

// run returns what to print.
func run(args []string, stdin io.Reader) (string, error) {
	if len(args) == 0 {
		return answer(stdin)
	}
	switch flag := strings.TrimLeft(args[0], "-"); {
	case flag == "version" && len(args) == 1:
		return "consul-join-cloud " + version + "\n", nil
	case (flag == "help" || flag == "h") && len(args) == 1:
		return fmt.Sprintf(usage, providerNames()), nil
	case (flag == "help" || flag == "h") && len(args) == 2:
		provider, err := findProvider(args[1])
		if err != nil {
			return "", err
		}
		return provider.Help(), nil
	}
	return "", usageError("the expression goes on standard input, not in arguments; see --help")
}

func answer(stdin io.Reader) (string, error) {
	const maxInput = 1 << 20
	text, err := io.ReadAll(io.LimitReader(stdin, maxInput+1))
	if err != nil {
		return "", fmt.Errorf("read standard input: %w", err)
	}
	if len(text) > maxInput {
		return "", usageError("the expression is over the limit of 1 MiB")
	}
	addresses, err := findAddresses(string(text))
	if err != nil || len(addresses) == 0 {
		return "", err
	}
	return strings.Join(addresses, "\n") + "\n", nil
}
