package discover

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	cloudHelperName = "consul-join-cloud"
	// cloudHelperBadUsage is its exit code for an expression that can never work.
	cloudHelperBadUsage = 64
)

// runProvider returns the addresses that the cloud helper finds. The expression
// goes on standard input, because any user can read a process's arguments.
func (r *Resolver) runProvider(ctx context.Context, t Target) (string, error) {
	path, err := r.findCloudHelper()
	if err != nil {
		return "", err
	}
	expanded, err := expandValues(ctx, t)
	if err != nil {
		return "", err
	}
	// The helper censors its own errors. This covers a crash, and leaves alone
	// values such as "true", which would match ordinary words.
	secrets := slices.DeleteFunc(secretValues(expanded), func(value string) bool { return len(value) < 8 })
	output, err := program{target: t, path: path, input: expanded.source.Value() + "\n", secrets: secrets}.run(ctx)
	failure, ok := errors.AsType[*programError](err)
	if !ok {
		return output, err
	}
	said := strings.TrimPrefix(failure.stderr, cloudHelperName+": ")
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, errNoOutput):
		return "", errors.New("the provider found no instances")
	case !exited || said == "":
		return "", err
	case exit.ExitCode() == cloudHelperBadUsage:
		return "", &ParseError{Text: t.text, Problem: said}
	default:
		return "", errors.New(said)
	}
}

// expandValues replaces the templates in a provider's values by their results.
func expandValues(ctx context.Context, t Target) (Target, error) {
	values := providerValues(t)
	for key, value := range values {
		if !hasTemplate(value) {
			continue
		}
		expanded, err := expandTemplate(ctx, value)
		if err != nil {
			return Target{}, err
		}
		// An empty value could select every instance.
		if strings.TrimSpace(expanded) == "" {
			return Target{}, errors.New("a template in it matches nothing on this host")
		}
		values[key] = expanded
	}
	return providerTarget(values), nil
}

func (r *Resolver) findCloudHelper() (string, error) {
	if r.CloudHelper != "" {
		path, err := exec.LookPath(r.CloudHelper)
		if err != nil {
			return "", fmt.Errorf("can't run %q; %w", r.CloudHelper, ErrNoCloudHelper)
		}
		return path, nil
	}
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), cloudHelperName)); err == nil {
			return path, nil
		}
	}
	if path, err := exec.LookPath(cloudHelperName); err == nil {
		return path, nil
	}
	return "", ErrNoCloudHelper
}
