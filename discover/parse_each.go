package discover

import (
	"cmp"
	"errors"
	"slices"
	"unique"
)

// ParseEach reads a list that was written for Consul, such as retry_join, with
// [Parse] or [ParseUntrusted]. Consul passes over an element that it can't use,
// so here such an element becomes a target of [KindInvalid], which resolves to
// its fault, and every target is [Target.Optional].
//
// It fails only if no element can be used, or there are more than [MaxTargets].
func ParseEach(parse func(...string) ([]Target, error), elements ...string) ([]Target, error) {
	all := parser{seen: map[Target]bool{}}
	var firstFault error
	for _, element := range elements {
		targets, err := parse(element)
		if err != nil {
			targets, firstFault = []Target{invalidTarget(element, err)}, cmp.Or(firstFault, err)
		}
		for _, target := range targets {
			target.optional = true
			if err := all.add(target); err != nil {
				return nil, err
			}
		}
	}
	if !slices.ContainsFunc(all.targets, func(t Target) bool { return t.kind != KindInvalid }) {
		return nil, firstFault
	}
	return all.targets, nil
}

func invalidTarget(element string, err error) Target {
	fault, known := errors.AsType[*ParseError](err)
	if name, hidden := hiddenProvider(element); hidden && errors.Is(err, ErrHidden) {
		fault = &ParseError{Text: "provider=" + name + " ...", Problem: ErrHidden.Error(), Hint: untrustedHint}
	} else if !known {
		fault = &ParseError{Text: "...", Problem: err.Error()}
	}
	return Target{kind: KindInvalid, text: fault.Text, fault: unique.Make(*fault)}
}
