package discover

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/internal/censor"
	"github.com/consul-join/consul-join/internal/ownchild"
	"github.com/consul-join/consul-join/internal/textfile"
)

// programSlots bounds the processes and pipes of all Resolvers together.
var programSlots = make(chan struct{}, 64)

// program is a child process that prints a list of targets.
type program struct {
	target  Target
	path    string
	args    []string
	input   string
	secrets []string // censored in what it says on standard error
}

// programError reports a program that ran and failed.
type programError struct {
	cause  error
	stderr string
}

func (e *programError) Unwrap() error { return e.cause }

func (e *programError) Error() string {
	if e.stderr == "" {
		return e.cause.Error()
	}
	return e.cause.Error() + ": " + e.stderr
}

func (p program) run(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, programTimeout)
	defer cancel()
	select {
	case programSlots <- struct{}{}:
		defer func() { <-programSlots }()
	case <-ctx.Done():
		return "", unfinished(ctx)
	}

	stdout := cappedBuffer{onOverflow: cancel}
	var stderr tailBuffer
	cmd := exec.CommandContext(ctx, p.path, p.args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), isPrivateVariable)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if p.input != "" {
		cmd.Stdin = strings.NewReader(p.input)
	}
	cmd.WaitDelay = time.Second // a child of the program may hold its pipes open
	startOwnGroup(cmd)
	if err := dropRights(cmd, p.target); err != nil {
		return "", err
	}
	cmd.Cancel = func() error { return killGroup(cmd.Process) }
	err := ownchild.Run(cmd)
	if cmd.Process == nil {
		if ctx.Err() != nil {
			return "", unfinished(ctx)
		}
		return "", startError(err)
	}
	// Whatever it left running would pile up, round after round.
	_ = killGroup(cmd.Process)

	switch {
	case stdout.overflowed:
		return "", errListTooBig
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		if strings.TrimFunc(string(stdout.data), isBlank) != "" {
			return textfile.Decode(stdout.data), nil
		}
		err = errNoOutput
	case ctx.Err() != nil:
		err = unfinished(ctx)
	}
	return "", &programError{cause: err, stderr: stderr.lastWords(p.secrets)}
}

var errNoOutput = errors.New("the program printed no addresses")

func startError(err error) error {
	if lookErr, ok := errors.AsType[*exec.Error](err); ok {
		err = lookErr.Err
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("can't run the program: %w", err)
}

// isPrivateVariable is true for the agent's credentials, and for the socket on
// which a child could speak to systemd in this process's name.
func isPrivateVariable(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	switch strings.ToUpper(name) {
	case "CONSUL_HTTP_TOKEN", "CONSUL_HTTP_AUTH", "CONSUL_JOIN_TOKEN", "NOTIFY_SOCKET":
		return true
	case "CONSUL_JOIN_TARGETS": // may hold another target's cloud credentials
		return true
	}
	return false
}

// cappedBuffer collects output, and fails when there is too much.
type cappedBuffer struct {
	onOverflow func()
	data       []byte
	overflowed bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > maxListBytes {
		b.overflowed = true
		b.onOverflow()
		return 0, errListTooBig
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// tailBuffer keeps the end of what is written, where a program says why it failed.
type tailBuffer struct{ data []byte }

func (b *tailBuffer) Write(p []byte) (int, error) {
	const keep = 64 << 10
	b.data = append(b.data, p...)
	if len(b.data) > 2*keep {
		b.data = slices.Clone(b.data[len(b.data)-keep:])
	}
	return len(p), nil
}

func (b *tailBuffer) lastWords(secrets []string) string {
	const size = 500
	text := oneLine(censor.Secrets(string(b.data), secrets...))
	if len(text) > size {
		return "..." + strings.ToValidUTF8(text[len(text)-size:], "")
	}
	return text
}
