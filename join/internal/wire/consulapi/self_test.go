package consulapi

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

// The last round of an ensure can start a moment before its deadline.
func TestACloseDeadlineMakesNoAnswerOverdue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for left, want := range map[time.Duration]time.Duration{
			3 * time.Millisecond: 500 * time.Millisecond,
			time.Second:          500 * time.Millisecond,
			6 * time.Second:      2 * time.Second,
			10 * time.Second:     8 * time.Second,
		} {
			ctx, cancel := context.WithTimeout(t.Context(), left)
			if got := selfPatience(ctx); got != want {
				t.Errorf("with %v left: got %v, want %v", left, got, want)
			}
			cancel()
		}
	})
}
