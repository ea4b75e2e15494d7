package targets

import (
	"fmt"
	"strings"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// Problem says why a target has no fresh addresses, if that is so.
func (l *List) Problem(a Answer, outOfTime bool) string {
	switch {
	case a.Err != nil:
		return a.Err.Error()
	case a.Resolving && outOfTime:
		return "no answer before the deadline"
	case a.Resolving && l.overdue && len(a.Endpoints) == 0:
		return "no answer yet"
	}
	return ""
}

// Warnings lists what is amiss with the targets. A run that failed shows each
// one's problem beside it instead.
func (l *List) Warnings(succeeded, outOfTime bool) []string {
	var warnings []string
	for _, a := range l.Answers {
		if warning := a.Target.Warning(); warning != "" {
			warnings = append(warnings, warning)
		}
		for _, warning := range a.Warnings {
			warnings = append(warnings, fmt.Sprintf("%s: %s", a.Target, warning))
		}
		if cause := l.Problem(a, outOfTime); succeeded && a.Target.Kind() == discover.KindInvalid && cause != "" {
			warnings = append(warnings, "skipped a "+cause)
		} else if succeeded && cause != "" {
			warnings = append(warnings, fmt.Sprintf("%s did not resolve: %s", a.Target, cause))
		} else if succeeded && len(a.Dropped) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: dropped %s outside the Allow option, such as %s",
				a.Target, cluster.Count(len(a.Dropped), "address", "addresses"), a.Dropped[0].IP))
		}
	}
	return warnings
}

// unresolvedHints has the next step for each kind of target that is not a name.
var unresolvedHints = map[discover.Kind]string{
	discover.KindTemplate: "check that the template matches an interface of this host",
	discover.KindFile:     "check that the file exists, can be read, and lists the servers",
	discover.KindExec:     "run the program by hand: it must print the servers and exit 0",
	discover.KindProvider: "check the provider's credentials, and that its keys select running instances",
}

// Unresolved says why the targets gave no address.
func (l *List) Unresolved() *report.Error {
	problem := report.Fail(report.CodeUnresolved, "no target resolved")
	if len(l.Answers) == 1 {
		a := l.Answers[0]
		problem.Message, problem.Hint = fmt.Sprintf("%s gave no address", a.Target), unresolvedHints[a.Target.Kind()]
	}
	for _, a := range l.Answers {
		name, _, _ := strings.Cut(a.Target.String(), ":")
		switch {
		case len(a.Dropped) > 0:
			return problem.WithHint("every address is outside the Allow option: correct the targets, or allow a wider network")
		case strings.HasSuffix(strings.TrimSuffix(name, "."), ".consul"):
			return problem.WithHint("check that the DNS server answers. Even if it does, names under .consul " +
				"come from Consul itself, and may only work once the agent has joined: use a name from your " +
				"ordinary DNS, or IP addresses")
		}
	}
	return problem
}

// Problem is a target, or one of its addresses, that leads nowhere.
type Problem struct {
	Subject string
	Reason  report.Code
	Detail  string
	Hint    string // empty for the reason's usual one
}

// Problems lists the targets that gave no address. If none gave one, it also lists the addresses that were dropped.
func (l *List) Problems() (problems []Problem) {
	for _, a := range l.Answers {
		if cause := l.Problem(a, true); cause != "" && len(a.Endpoints)+len(a.Dropped) == 0 {
			hint := unresolvedHints[a.Target.Kind()]
			problems = append(problems, Problem{a.Target.String(), report.CodeUnresolved, cause, hint})
		}
	}
	if len(l.Addresses) > 0 {
		return problems // the filter has done what it is for
	}
	for _, a := range l.Answers {
		for _, endpoint := range a.Dropped {
			dropped := l.AddrPort(endpoint).String()
			problems = append(problems, Problem{dropped, report.CodeNotAllowed, "it is outside the Allow option", ""})
		}
	}
	return problems
}
