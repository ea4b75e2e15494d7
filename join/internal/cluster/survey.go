package cluster

import "github.com/consul-join/consul-join/join/report"

// Path is what came of one server probing another. A probe needs its answer,
// so loss in either direction breaks it.
type Path struct {
	From, To *Member
	State    report.PathState
}

// Broken reports whether the path is known not to work.
func (p Path) Broken() bool { return p.State == report.PathLost || p.State == report.PathFailed }
