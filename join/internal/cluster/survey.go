package cluster

// PathState says whether one server reaches another.
type PathState string

// The states of a path.
const (
	PathOK      PathState = "ok"
	PathLost    PathState = "lost"    // the probe got no answer
	PathFailed  PathState = "failed"  // the server has marked the other as failed, so it was not asked to probe
	PathUntried PathState = "untried" // or cut short, which proves nothing
)

// Path is what came of one server probing another. A probe needs its answer,
// so loss in either direction breaks it.
type Path struct {
	From, To *Member
	State    PathState
}

// Broken reports whether the path is known not to work.
func (p Path) Broken() bool { return p.State == PathLost || p.State == PathFailed }
