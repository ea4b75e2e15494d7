package discover

import (
	"slices"
	"strings"

	"github.com/consul-join/consul-join/internal/secretfile"
)

// withoutSecrets cuts from mistyped text the places where credentials are
// written: the value of a KEY=VALUE, and a URL's user and query.
func withoutSecrets(text string) string {
	if at := strings.LastIndexByte(text, '@'); at >= 0 {
		scheme, _, ok := strings.Cut(text[:at], "://")
		if ok && isKeyword(scheme) {
			text = scheme + "://..." + text[at:]
		} else if !strings.Contains(text[:at], "=") {
			text = "..." + text[at:]
		}
	}
	if url, _, ok := strings.Cut(text, "?"); ok && strings.Contains(url, "/") {
		text = url + "?..."
	}
	key, _, ok := strings.Cut(text, "=")
	words := strings.FieldsFunc(text, func(r rune) bool { return !isNameRune(r) })
	switch {
	case !ok && (secretfile.Misplaced(text) || slices.ContainsFunc(words, secretfile.IsToken)):
		return "..." // a key of 24 bytes has no "="
	case !ok:
		return text
	case isKeyword(key):
		return key + "=..."
	default:
		return "...=..." // base64 ends in "=", so this key may be the secret
	}
}

// isKeyword reports whether text looks like the name of a key or a flag.
func isKeyword(text string) bool {
	return text != "" && len(text) <= 24 && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

// secretArguments picks the parts of a command line that look like credentials,
// so that the program's own complaints about them can be censored.
func secretArguments(args []string) []string {
	var secrets []string
	afterSecretFlag := false
	for _, arg := range args {
		if afterSecretFlag {
			secrets = append(secrets, arg)
		}
		if _, rest, ok := strings.Cut(arg, "://"); ok {
			if user, _, ok := strings.Cut(rest, "@"); ok {
				secrets = append(secrets, user)
			}
			if _, query, ok := strings.Cut(rest, "?"); ok {
				secrets = append(secrets, query)
			}
		}
		end := strings.IndexAny(arg, "=:")
		if end >= 0 && namesSecret(arg[:end]) {
			secrets = append(secrets, strings.Fields(arg[end+1:])...)
		}
		afterSecretFlag = end < 0 && strings.HasPrefix(arg, "-") && namesSecret(arg)
	}
	return secrets
}

func namesSecret(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"token", "secret", "pass", "key", "auth", "cred"}, func(word string) bool {
		return strings.Contains(name, word)
	})
}
