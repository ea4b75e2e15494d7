package monitor

import (
	"net"
	"net/http"
	"slices"
	"sync"
)

// maxConnections leaves most of the usual 1,024 descriptors for joining.
const maxConnections = 64

// connections caps the open ones by closing the longest idle. Making new ones
// wait would let idle clients shut out a liveness probe.
type connections struct {
	mu   sync.Mutex
	open []net.Conn // by their last change of state
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := slices.Index(c.open, conn)
	if at >= 0 {
		c.open = slices.Delete(c.open, at, at+1)
	}
	if state == http.StateNew || at >= 0 && state != http.StateClosed {
		c.open = append(c.open, conn)
	}
	if len(c.open) > maxConnections {
		_ = c.open[0].Close()
		c.open = slices.Delete(c.open, 0, 1)
	}
}
