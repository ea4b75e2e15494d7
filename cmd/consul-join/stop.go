package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/initproc"
)

func (in *invocation) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if in.timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, in.timeout)
}

// untilSignal gives a context that SIGINT or SIGTERM ends. stop restores the
// signals' usual effect, and returns the one that came, or zero.
func untilSignal() (ctx context.Context, stop func() syscall.Signal) {
	ctx, cancel := context.WithCancel(context.Background())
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
