package report

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Severity says whether something is broken now.
type Severity string

// The severities.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// Finding is one thing that is wrong, with its evidence and its fix. Text from
// DNS or Consul passes through as it is, so escape it for a terminal.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	Subject  string   `json:"subject"` // the nodes, addresses or datacenter that it is about
	Message  string   `json:"message"`
	Fix      string   `json:"fix"`
	// Steps follow Fix, in order, where it takes several.
	Steps []Step `json:"steps,omitempty"`
	// PeersJSON is what raft/peers.json takes. Only quorum_lost has it, and only where that recovery is safe to offer.
	PeersJSON []RecoveryPeer `json:"peers_json,omitempty"`
	// Muted is set where the caller asked to keep this code out of the verdict.
	Muted bool `json:"muted,omitempty"`
}

// Step is one step of a fix.
type Step struct {
	Text string `json:"text"`
	// Verbatim is a command to run, or a file's content, to be shown on a line of its own.
	Verbatim string `json:"verbatim,omitempty"`
}

// Hides reports whether f is the cause of another finding, which then need not be shown.
func (f Finding) Hides(symptom Finding) bool {
	row := Describe(symptom.Code)
	asGrave := f.Severity == SeverityError || symptom.Severity != SeverityError
	explainsItsSubject := f.Subject == symptom.Subject && slices.Contains(row.HiddenBySame, f.Code)
	if row.HiddenByAnyError {
		return f.Severity == SeverityError
	}
	return asGrave && (slices.Contains(row.HiddenBy, f.Code) || explainsItsSubject)
}

// CheckResult says how a check ended.
type CheckResult string

// The results of a check.
const (
	Passed  CheckResult = "passed"
	Failed  CheckResult = "failed"
	Skipped CheckResult = "skipped"
)

// Check is one thing that was tried.
type Check struct {
	Name   string      `json:"name"`
	Result CheckResult `json:"result"`
	// Detail has what was seen, the codes that it found, or what would let it run.
	Detail string `json:"detail"`
	// Codes are those of its findings.
	Codes []Code `json:"-"`
	// Moot is set for a skipped check that leaves no doubt: there was nothing to try, or nothing depends on it now.
	Moot bool `json:"-"`
}

// RecoveryPeer is one entry of the file raft/peers.json.
type RecoveryPeer struct {
	ID       string         `json:"id"`
	Address  netip.AddrPort `json:"address"`
	NonVoter bool           `json:"non_voter"`
}

// Tally sums up findings and checks in one line.
func Tally(findings []Finding, checks []Check) string {
	severities, results := map[Severity]int{}, map[CheckResult]int{}
	var muted int
	for _, f := range findings {
		if f.Muted {
			muted++
		} else {
			severities[f.Severity]++
		}
	}
	for _, c := range checks {
		results[c.Result]++
	}
	var found []string
	for _, severity := range []Severity{SeverityError, SeverityWarning} {
		if n := severities[severity]; n > 0 {
			found = append(found, count(n, string(severity)))
		}
	}
	if muted > 0 {
		found = append(found, count(muted, "muted finding"))
	}
	if len(found) == 0 {
		found = []string{"no finding"}
	}
	return fmt.Sprintf("%s; %d of %d checks passed, %d skipped",
		strings.Join(found, " and "), results[Passed], len(checks), results[Skipped])
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
