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

// panicked carries a panic to the caller. Where it began, nothing could recover it.
type panicked struct{ cause any }

// Do returns call's result, or ctx's error if ctx ends first. While a call is
// stuck, later ones with its key wait for its result instead of piling up.
func Do[T any](ctx context.Context, key string, call func() (T, error)) (T, error) {
	done := calls.DoChan(key, func() (value any, _ error) {
		slots <- struct{}{}
		defer func() {
			<-slots
			if cause := recover(); cause != nil {
				value = panicked{cause}
			}
		}()
		return call()
	})
	select {
	case result := <-done:
		if p, is := result.Val.(panicked); is {
			panic(p.cause)
		}
		value, _ := result.Val.(T)
		return value, result.Err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
