package discover

import (
	"slices"
	"strings"
)

// Consul's API censors each word of retry_join that holds one of censoredWords:
// KEY=VALUE becomes KEY=hidden, and any other WORD becomes WORD=hidden.
const hiddenMark = "=hidden"

var censoredWords = []string{"key", "token", "secret"}

// hiddenProvider returns the provider's name, if Consul has censored its expression.
func hiddenProvider(text string) (name string, hidden bool) {
	for field := range strings.FieldsSeq(text) {
		if value, ok := strings.CutPrefix(field, "provider="); ok && isKeyword(value) {
			name = value
		}
		hidden = hidden || strings.HasSuffix(field, hiddenMark)
	}
	return name, hidden && name != ""
}

// uncensor restores the names that Consul took for secrets, such as consul.turkey.test.
func uncensor(text string) string {
	if !strings.Contains(text, hiddenMark) {
		return text
	}
	fields := strings.Fields(text)
	for i, field := range fields {
		word := strings.TrimSuffix(field, hiddenMark)
		censored := slices.ContainsFunc(censoredWords, func(part string) bool { return strings.Contains(strings.ToLower(word), part) })
		providersKey := isKeyword(word) && strings.Contains(word, "_")
		if censored && !providersKey {
			fields[i] = word
		}
	}
	return strings.Join(fields, " ")
}
