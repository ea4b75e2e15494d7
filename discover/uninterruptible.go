package discover

import (
	"context"
	"errors"

	"golang.org/x/sync/singleflight"
)

// These are shared by all Resolvers, as the process's descriptors are.
var (
	localCalls     singleflight.Group
	localCallSlots = make(chan struct{}, 64)
)

// uninterruptible waits for a call that no context can stop, for lookupTimeout
// at most. While one is stuck, later rounds wait for it instead of adding more.
func uninterruptible(ctx context.Context, key string, call func() ([]byte, error)) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	done := localCalls.DoChan(key, func() (any, error) {
		localCallSlots <- struct{}{}
		defer func() { <-localCallSlots }()
		return call()
	})
	select {
	case result := <-done:
		data, _ := result.Val.([]byte)
		return data, result.Err
	case <-ctx.Done():
		return nil, unfinished(ctx)
	}
}

// unfinished is the error for a step whose context has ended.
func unfinished(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return timeoutError("did not finish in time")
}

// timeoutError matches context.DeadlineExceeded, and says so in plainer words.
type timeoutError string

func (e timeoutError) Error() string { return string(e) }
func (timeoutError) Unwrap() error   { return context.DeadlineExceeded }
