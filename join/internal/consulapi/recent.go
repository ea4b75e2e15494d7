package consulapi

import (
	"context"
	"sync"
	"time"
)

// recentLifetime is how long a quiet round may reuse an answer.
const recentLifetime = 2 * time.Minute

type quietKey struct{}

// Quietly marks the requests of a watcher that was joined in its last round. They
// ask the servers only what shows a change: who leads, and the node's serfHealth.
// While those stay the same, the peers and the node's ID and address are reused.
func Quietly(ctx context.Context) context.Context { return context.WithValue(ctx, quietKey{}, true) }

// recent is an answer, with the sign that was seen beside it.
type recent[Sign comparable, Answer any] struct {
	mu     sync.Mutex
	sign   Sign
	answer Answer
	at     time.Time
}

func (r *recent[Sign, Answer]) keep(sign Sign, answer Answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sign, r.answer, r.at = sign, answer, time.Now()
}

func (r *recent[Sign, Answer]) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.at = time.Time{}
}

// reuse gives the kept answer to a quiet request, if the sign reads as it did.
func (r *recent[Sign, Answer]) reuse(ctx context.Context, readSign func() (Sign, error)) (answer Answer, reused bool, err error) {
	r.mu.Lock()
	kept, answer, age := r.sign, r.answer, time.Since(r.at)
	r.mu.Unlock()
	if ctx.Value(quietKey{}) == nil || age > recentLifetime {
		return answer, false, nil
	}
	sign, err := readSign()
	return answer, err == nil && sign == kept, err
}
