//go:build !unix

package gossip

import "math"

func openFileLimit() int { return math.MaxInt32 }
