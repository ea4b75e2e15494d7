// Package uninterruptible waits for calls that no context can stop, such as a
// read from a dead network mount.
package uninterruptible

import (
	"context"

	"golang.org/x/sync/singleflight"
)

// These are process-wide, as the limit on descriptors is.
var (
	calls singleflight.Group
	slots = make(chan struct{}, 64)
)

// Do returns call's result, or ctx's error if ctx ends first. While a call is
// stuck, later ones with its key wait for its result instead of piling up.
func Do[T any](ctx context.Context, key string, call func() (T, error)) (T, error) {
	done := calls.DoChan(key, func() (any, error) {
		slots <- struct{}{}
		defer func() { <-slots }()
		return call()
	})
	select {
	case result := <-done:
		value, _ := result.Val.(T)
		return value, result.Err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
