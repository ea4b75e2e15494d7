//go:build !unix

package netfault

import (
	"errors"
	"net"
)

// Windows refuses a connection that its queue has no room for.
func shrinkQueue(*net.TCPListener) (capacity int, err error) { return 0, errors.ErrUnsupported }
