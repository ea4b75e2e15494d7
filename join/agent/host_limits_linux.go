package agent

// OpenFiles gives how many files the running agent has open, and how many it may. The limit is zero if not known.
func (p *Profile) OpenFiles() (used, limit uint64) {
	proc, err := open(p.PID)
	if p.Source != Process || err != nil {
		return 0, 0
	}
	count, err := proc.FileDescriptorsLen()
	if err != nil {
		return 0, 0
	}
	limits, _ := proc.Limits()
	return uint64(count), limits.OpenFiles //nolint:gosec // a count
}
