// Package initproc gives SIGTERM and SIGINT their usual effect on PID 1. The
// kernel won't let that process die of them, so Go would exit with 2 instead.
//
// It imports little, so that it starts before the packages that take time to.
package initproc

import (
	"os"
	"os/signal"
	"syscall"
)

// standDown ends the guard. It is nil while there is none.
var standDown func()

func init() { //nolint:gochecknoinits // main would be milliseconds too late
	Guard()
	// The first Notify starts two threads, and can do so beside the other packages' start. Every command takes SIGPIPE.
	go signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
}

// Guard makes PID 1 exit with 128 plus the signal, until [HandOver]. Only the main goroutine may call either.
func Guard() {
	if os.Getpid() != 1 || standDown != nil {
		return
	}
	signals, done := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		defer close(done)
		if number, came := (<-signals).(syscall.Signal); came {
			os.Exit(128 + int(number))
		}
	}()
	standDown = func() {
		signal.Stop(signals)
		close(signals)
		<-done
	}
}

// HandOver is for a caller that has begun to listen for those signals itself.
func HandOver() {
	if standDown != nil {
		standDown()
		standDown = nil
	}
}
