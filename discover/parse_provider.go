package discover

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unique"

	"github.com/consul-join/consul-join/internal/addrtemplate"
)

// isHarmlessKey is true for provider keys that only select instances: they hold
// no credential, and name no file to read or server to call.
func isHarmlessKey(key string) bool {
	switch key {
	case "provider", "region", "zone_pattern", "datacenter", "facility",
		"tag", "tag_key", "tag_name", "tag_value", "label_key", "label_value", "category_name",
		"addr_type", "address_type", "service", "ecs_cluster", "ecs_family",
		"project_name", "resource_group", "vm_scale_set",
		"namespace", "label_selector", "field_selector", "host_network",
		"domain", "proto", "timeout", "v4", "v6":
		return true
	}
	return false
}

// startsProvider reports whether text, whose first word is word, starts a
// provider expression. As in Consul, "provider" need not be the first key.
func startsProvider(word, text string) bool {
	key, _, hasKey := strings.Cut(word, "=")
	if !hasKey {
		return word == "provider" && strings.HasPrefix(strings.TrimLeft(text[len(word):], " "), "=")
	}
	return key == "provider" || isKeyword(key) && key[0] != '-' && strings.Contains(text[:lineEnd(text)], " provider=")
}

// readProvider reads go-discover's KEY=VALUE syntax. That package's own parser
// would link every cloud SDK, and quotes values in its errors.
func (p *parser) readProvider(text string) (Target, string, error) {
	values := map[string]string{}
	fail := func(problem, hint string) (Target, string, error) {
		shown := "provider=..."
		if isKeyword(values["provider"]) {
			shown = "provider=" + values["provider"] + " ..."
		}
		return Target{}, "", &ParseError{Text: shown, Problem: problem, Hint: hint}
	}
	for more := true; more; more = p.providerContinues(text) {
		key, value, rest, problem := p.cutPair(strings.TrimLeftFunc(text, isBlank))
		if _, repeated := values[key]; repeated && problem == "" {
			problem = "repeats an earlier key"
		}
		if problem == "" && hasTemplate(value) && (len(value) > maxTemplateBytes || addrtemplate.Check(value) != nil) {
			problem = "holds a template that is not valid"
		}
		if problem != "" {
			// Counted, not quoted: half of a secret looks just like a key.
			return fail(fmt.Sprintf("item %d %s", len(values)+1, problem),
				`write KEY=VALUE or KEY="VALUE WITH SPACES OR =", and give other targets on their own`)
		}
		values[key], text = value, rest
	}
	if !isKeyword(values["provider"]) {
		return fail("the provider's name is not valid", "write it in lower case, as in provider=aws")
	}
	if p.origin == fromAgent {
		if key, found := unsafeKey(values); found {
			return fail(key+" is not accepted from the agent's API", untrustedHint)
		}
	}
	return providerTarget(values), text, nil
}

func (p *parser) cutPair(text string) (key, value, rest, problem string) {
	end := strings.IndexFunc(text, func(r rune) bool { return !isNameRune(r) })
	if end <= 0 {
		return "", "", "", "is not KEY=VALUE"
	}
	key = text[:end]
	text, hasValue := strings.CutPrefix(strings.TrimLeft(text[end:], " "), "=")
	if !hasValue {
		return "", "", "", "is not KEY=VALUE"
	}
	text = strings.TrimLeft(text, " ")

	if strings.HasPrefix(text, `"`) {
		quoted, err := strconv.QuotedPrefix(text)
		// Consul expands a template first, so the quotes inside one need no escapes.
		if strings.LastIndex(quoted, "{{") > strings.LastIndex(quoted, "}}") {
			if value, rest, ok := cutQuoted(text); ok {
				return key, value, rest, ""
			}
		}
		if err != nil {
			return "", "", "", "has an unclosed quote or a bad escape"
		}
		value, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
		return key, value, text[len(quoted):], ""
	}
	end = strings.IndexFunc(text, isBlank)
	if end < 0 {
		end = len(text)
	}
	if hasTemplate(text[:end]) {
		end = max(end, templateEnd(text))
	}
	if lineEnd(text[end:]) == 0 {
		end = p.expressionEnd(text[:end])
	}
	value = text[:end]
	switch {
	case value == "":
		problem = "has no value"
	case strings.Contains(value, "=") && !hasTemplate(value):
		problem = `has no value, or an unquoted "=" in it`
	case value[0] == '\'':
		problem = "is in single quotes, which would become part of the value"
	}
	return key, value, text[end:], problem
}

// providerContinues reports whether text, which follows a pair, holds more of
// the same expression. A later line does only if it starts with another key.
func (p *parser) providerContinues(text string) bool {
	next := strings.TrimLeftFunc(text, isBlank)
	if _, isFlag := cutJoinFlag(next); next == "" || isFlag || strings.ContainsAny(next[:1], "#,;]") {
		return false
	}
	if gap := text[:len(text)-len(next)]; lineEnd(gap) == len(gap) {
		return true
	}
	key, _, hasKey := strings.Cut(next[:wordEnd(next)], "=")
	return hasKey && isKeyword(key) && key != "file" && key != "exec" && !startsProvider(key+"=", next)
}

func providerTarget(values map[string]string) Target {
	whole := "provider=" + values["provider"]
	shown, hidden := whole, false
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if key == "provider" {
			continue
		}
		value := values[key]
		if value == "" || !isPrintable(value) || strings.ContainsAny(value, ` "'\=`) {
			value = strconv.Quote(value)
		}
		whole += " " + key + "=" + value
		if isHarmlessKey(key) {
			shown += " " + key + "=" + value
		} else {
			hidden = true
		}
	}
	if hidden {
		shown += " (other keys hidden)"
	}
	return Target{kind: KindProvider, text: shown, source: unique.Make(whole)}
}

// unsafeKey describes a key by which a stranger could steer this process.
func unsafeKey(values map[string]string) (string, bool) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch {
		case !isHarmlessKey(key) && isKeyword(key):
			return key + "=", true
		case !isHarmlessKey(key):
			return "an unknown key", true
		case hasTemplate(values[key]): // Consul would have expanded it
			return "a template in a value", true
		case key == "region" && strings.ContainsFunc(values[key], func(r rune) bool { return !isNameRune(r) }):
			return "this region", true // SDKs make a host name of it
		}
	}
	return "", false
}

// providerValues gives the pairs of a provider target.
func providerValues(t Target) map[string]string {
	values := map[string]string{}
	var p parser
	for text := t.source.Value(); text != ""; {
		var key, value string
		key, value, text, _ = p.cutPair(strings.TrimLeft(text, " "))
		values[key] = value
	}
	return values
}

// secretValues returns the values in a provider target that must not be shown.
func secretValues(t Target) []string {
	values := providerValues(t)
	maps.DeleteFunc(values, func(key, _ string) bool { return isHarmlessKey(key) })
	return slices.Collect(maps.Values(values))
}
