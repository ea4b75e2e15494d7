package round

import (
	"math/rand/v2"
	"time"
)

const (
	backoffGrowth = 1.5
	maxJitter     = 0.2
)

// backoff gives the waits between rounds that failed.
type backoff struct {
	min, max time.Duration
	last     time.Duration // before jitter
}

func (b *backoff) next() time.Duration {
	grown := min(float64(b.last)*backoffGrowth, float64(b.max))
	b.last = max(b.min, time.Duration(grown))
	return b.last
}

// jitter shortens a wait at random, so that a fleet drifts out of step.
func jitter(wait time.Duration, random *rand.Rand) time.Duration {
	return wait - time.Duration(float64(wait)*maxJitter*random.Float64())
}
