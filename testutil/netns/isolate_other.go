//go:build !linux

package netns

import "errors"

// Isolate does nothing here.
func Isolate(func() error) { errNotIsolated = errors.New("network namespaces need Linux") }
