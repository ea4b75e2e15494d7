package report

import (
	"cmp"
	"net/netip"
	"slices"
)

// Report is the result of a run, or of one round of it.
type Report struct {
	Joined bool `json:"joined"`
	// Changed is set when this run's joins added an alive member to the
	// agent's view, or got the cluster to list the agent. For Watch it speaks of one round.
	Changed  bool     `json:"changed"`
	Reason   Code     `json:"reason"`
	Message  string   `json:"message"`
	Hint     string   `json:"hint"`
	Warnings []string `json:"warnings"`
	// Confirmed is set when the agent is joined and the cluster was seen to list
	// it. Without it, Joined rests on the agent's own view.
	Confirmed bool `json:"confirmed"`
	// Ready is set when the agent is joined and has a leader. Under Config.Ready
	// that leader has also answered a request, and otherwise Reason is [CodeNotReady].
	Ready bool `json:"ready"`
	// FailureTolerance is how many more voters the cluster can lose and keep a leader.
	// Only Watch sets it, where it is known.
	FailureTolerance *int `json:"failure_tolerance,omitempty"`

	Pool           Pool           `json:"pool"`
	Rounds         int            `json:"rounds"`
	ElapsedSeconds float64        `json:"elapsed_seconds"`
	Agent          *AgentReport   `json:"agent"` // nil when the agent did not say who it is
	Targets        []TargetReport `json:"targets"`
	// Findings are those that the round shows, gravest first. Doctor looks for more.
	Findings []Finding `json:"findings,omitzero"`
	// Joins lists the joins that the last round asked for.
	Joins []Attempt `json:"joins,omitempty"`
	// Plan says what Ensure would do. Only Explain sets it.
	Plan string `json:"plan,omitempty"`
}

// Err returns nil for a success, and otherwise an [*Error].
func (r Report) Err() error {
	if KindOf(r.Reason) == Success {
		return nil
	}
	return &Error{Reason: r.Reason, Message: r.Message, Hint: r.Hint}
}

// AgentReport describes the local agent.
type AgentReport struct {
	Name       string         `json:"name"`
	Address    netip.AddrPort `json:"address"`
	Role       Role           `json:"role"`
	Datacenter string         `json:"datacenter"`
	Version    string         `json:"version"`
	Leader     netip.AddrPort `json:"leader"` // invalid when there is none
	Encrypted  bool           `json:"encrypted"`
	// GossipKey says where the key for reading pools came from, never what it
	// is. It is empty when no key was needed or found.
	GossipKey string `json:"gossip_key_source,omitempty"`
}

// TargetReport is what one target resolved to.
type TargetReport struct {
	Target    string          `json:"target"`
	CNAMEs    []string        `json:"cnames"`
	Error     string          `json:"error"`
	Addresses []AddressReport `json:"addresses"`
}

// AddressReport is what was found at one address.
type AddressReport struct {
	Address netip.AddrPort `json:"address"`
	State   State          `json:"state"`
	Member  string         `json:"member"` // the node at this address, where known
	Reason  Code           `json:"reason"` // empty unless something is wrong
	Detail  string         `json:"detail"` // state and reason in words
	// Seen says what the address's own pool showed, where it was read.
	Seen string `json:"seen,omitempty"`
	// Via holds the SRV host or listed name that led here, and its CNAMEs.
	Via []string `json:"via,omitempty"`
}

// Attempt is one join that the agent was asked to make.
type Attempt struct {
	Address netip.AddrPort `json:"address"`
	Reason  Code           `json:"reason"` // CodeJoined, CodeJoinFailed, or a refusal
}

// Report returns the report of a run that ended with this error.
func (f *Error) Report() Report {
	hint := cmp.Or(f.Hint, UsualHint(f.Reason))
	return Report{Reason: f.Reason, Message: f.Message, Hint: hint, Warnings: []string{}, Targets: []TargetReport{}}
}

// Warn adds warnings, and keeps each once.
func (r *Report) Warn(warnings ...string) {
	r.Warnings = append(r.Warnings, warnings...)
	slices.Sort(r.Warnings)
	r.Warnings = slices.Compact(r.Warnings)
}
