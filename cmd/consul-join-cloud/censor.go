package main

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/internal/censor"
)

// secrets returns every value that an error must not show: those of keys not
// known to be harmless, and credentials that the SDKs take from the environment.
func secrets(config map[string]string, environment []string) []string {
	var found []string
	for key, value := range config {
		if _, err := strconv.ParseBool(value); err == nil || isHarmless(key) {
			continue
		}
		found = append(found, value)
		// An SDK may show a URL in parts.
		if u, err := url.Parse(value); err == nil && u.Host != "" {
			password, _ := u.User.Password()
			found = append(found, u.User.Username(), password, u.RawQuery)
		}
	}
	const shortestCredential = 8 // shorter values of such variables are switches
	secretName := regexp.MustCompile(`(?i)secret|token|passw|key|credential`)
	for _, entry := range environment {
		if name, value, _ := strings.Cut(entry, "="); secretName.MatchString(name) && len(value) >= shortestCredential {
			found = append(found, value)
		}
	}
	return slices.DeleteFunc(found, func(value string) bool { return value == "" })
}

// isHarmless asks consul-join's own list: a key is harmless if a target shows it.
func isHarmless(key string) bool {
	if key == "provider" {
		return true
	}
	probe := "provider=x " + key + "=x"
	targets, err := discover.Parse(probe)
	return err == nil && len(targets) == 1 && targets[0].String() == probe
}

// censored returns message as one printable line, without secrets or credentials.
func censored(message string, secrets []string) string {
	words := strings.FieldsFunc(censor.Credentials(message, secrets...), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return strings.Join(words, " ")
}
