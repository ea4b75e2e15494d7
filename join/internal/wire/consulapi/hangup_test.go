package consulapi

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

func TestTheAnswerToACancelledRequestIsTaken(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var written atomic.Int64
	const size = 16 << 20 // more than the sockets hold
	c := clientOf(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
		n, _ := w.Write(make([]byte, size))
		written.Store(int64(n))
	})
	if _, err := c.Members(ctx, cluster.LAN); err == nil {
		t.Fatal("the request was not cancelled")
	}
	patient, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	if c.Shutdown(patient); written.Load() != size || patient.Err() != nil {
		t.Errorf("the agent wrote %d of %d bytes, and the wait ended with %v", written.Load(), size, patient.Err())
	}
}
