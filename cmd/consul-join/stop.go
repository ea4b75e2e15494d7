package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/initproc"
)

// noTimeout is --timeout 0.
const noTimeout = 0

func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == noTimeout {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}

// untilSignal gives a context that SIGINT, SIGTERM or the timeout ends. stop restores the
// signals' usual effect, and returns the one that came, or zero.
func untilSignal(timeout time.Duration) (ctx context.Context, stop func() syscall.Signal) {
	ctx, cancel := withTimeout(context.Background(), timeout)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	initproc.HandOver()
	var caught syscall.Signal
	done := make(chan struct{})
	go func() {
		defer close(done)
		select {
		case received := <-signals:
			caught, _ = received.(syscall.Signal)
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, func() syscall.Signal {
		initproc.Guard()
		signal.Stop(signals)
		cancel()
		<-done
		if len(signals) > 0 && caught == 0 {
			caught, _ = (<-signals).(syscall.Signal)
		}
		return caught
	}
}

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
