package cluster

// Policy holds the choices that the join rule leaves to the operator.
type Policy struct {
	Pool    Pool
	Require Requirement
	// AllowAlone counts an agent as joined when it is a target itself and
	// there is nobody to join.
	AllowAlone bool
	// AllowMerge lets a member of a working cluster join another cluster's
	// servers, which can corrupt the data of both.
	AllowMerge bool
	Follow     Follow
}

// Follow says which pools a client joins once its own servers are gone.
type Follow int

// The choices.
const (
	FollowReplacement Follow = iota // only a pool that is seen to replace them
	FollowAny                       // whatever its targets name
)

// String returns the form that --follow takes.
func (f Follow) String() string {
	if f == FollowAny {
		return "any"
	}
	return "replacement"
}
