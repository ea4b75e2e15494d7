//go:build !linux

package agent

// OpenFiles gives how many files the running agent has open, and how many it may. Only Linux tells.
func (p *Profile) OpenFiles() (used, limit uint64) { return 0, 0 }
