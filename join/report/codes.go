package report

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Code is the stable name of a finding, or of the reason for which a run ended. [Codes] is their table.
type Code string

// CodeInfo is a row of the table of codes. Its text is Markdown, for the manual and for help.
type CodeInfo struct {
	Code Code
	// Kind gives the exit code of a run that ends for this reason.
	Kind Kind
	// Severity is the usual one, and Causes says when it differs. It is empty for a reason that is no finding.
	Severity Severity
	// HiddenBy are the causes of which this is only a symptom, if they are at least as grave.
	HiddenBy []Code
	// HiddenBySame are causes that hide it only where they have its subject.
	HiddenBySame []Code
	// HiddenByAnyError is set for a finding that only stands in for a cause which nothing else has found.
	HiddenByAnyError bool
	// Passes is for how long a routine event, such as a restart, can cause it. It is looked at again until then.
	Passes time.Duration
	Causes string
	// Fix is the next step, unless a report or a finding knows a better one. It is empty for a success.
	Fix string
	// Steps follow Fix, where it takes several.
	Steps []Step
}

// Kind sorts reasons by who has to do what.
type Kind int

// The kinds of reason.
const (
	NoReason Kind = iota // the code is only a finding, and no run ends with it
	Bug
	Success
	NotJoined
	BadInput
	Unresolved
	NoAgent
	Denied
	Refused
)

var exitCodes = [...]int{
	Success: 0, NotJoined: 1, BadInput: 64, Unresolved: 68, NoAgent: 69, NoReason: 70, Bug: 70, Denied: 77, Refused: 78,
}

// Define adds a row to the table, so that a check can declare its code beside its probe. symptoms
// are codes that the new one hides. Call it only to initialise a package's variable.
func Define(row CodeInfo, symptoms ...Code) Code {
	for i := range codes {
		if slices.Contains(symptoms, codes[i].Code) {
			codes[i].HiddenBy = append(slices.Clone(codes[i].HiddenBy), row.Code)
		}
	}
	codes = append(codes, row)
	return row.Code
}

// Codes gives the table, by name.
func Codes() []CodeInfo {
	return slices.SortedFunc(slices.Values(codes), func(a, b CodeInfo) int { return cmp.Compare(a.Code, b.Code) })
}

// Describe gives a code's row, which is zero for an unknown code.
func Describe(code Code) CodeInfo {
	for _, row := range codes {
		if row.Code == code {
			return row
		}
	}
	return CodeInfo{}
}

// ExitCode returns the code that the consul-join command exits with. It also
// sorts reasons into their kinds: 0 is success, 1 not joined, 64 bad input, 68
// unresolved, 69 no agent, 70 a bug, 77 denied and 78 refused.
func (r Code) ExitCode() int { return exitCodes[KindOf(r)] }

// KindOf gives a reason's kind.
func KindOf(r Code) Kind { return Describe(r).Kind }

// UsualHint gives a code's Fix as plain text, for a failure or a finding that has no next step of its own.
func UsualHint(r Code) string { return strings.ReplaceAll(Describe(r).Fix, "`", "") }

// RefusedForGood reports whether a reason is a refusal that can't pass by itself.
func RefusedForGood(r Code) bool {
	return KindOf(r) == Refused && r != CodeNameConflict && r != CodeNodeIDConflict && r != CodeServersPaused
}
