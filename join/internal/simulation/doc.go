// Package simulation runs the real join rule and its loops against random
// fleets and faults, on a fake clock. It holds only tests, which
// docs/reliability.md describes.
package simulation
