package censor

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"
)

const secret = `wJalr/K7MD+bPxRf i"EXAMPLE`

func TestCredentials(t *testing.T) {
	for message, want := range map[string]string{
		"bad key " + secret + ", sorry":                 "bad key (hidden), sorry",
		fmt.Sprintf("key %q", secret):                   `key "(hidden)"`,
		"k=" + url.QueryEscape(secret) + "&x":           "k=(hidden)&x",
		"k=" + strings.ToLower(url.PathEscape(secret)):  "k=(hidden)",
		fmt.Sprintf("key %X", secret):                   "key (hidden)",
		`{"k":"wJalr\/K7MD+bPxRf i\"EXAMPLE"}`:          `{"k":"(hidden)"}`,
		`Get "https://u:p@api.test/v1?Signature=x": no`: `Get "https://(hidden)api.test/v1?(hidden)": no`,
		"sent Bearer abcdefgh12345 to it":               "sent Bearer (hidden) to it",
		`{"access_token": "fetched", "x": 1}`:           `{"access_token": "(hidden)", "x": 1}`,
		"key ASIAABCDEFGHIJKLMNOP is old":               "key (hidden) is old",
		"failed to get token: no route":                 "failed to get token: no route",
	} {
		if got := Credentials(message, secret); got != want {
			t.Errorf("%q\n got %s\nwant %s", message, got, want)
		}
	}
}

func TestSecretInsideBase64(t *testing.T) {
	for _, user := range []string{"", "a:", "ab:", "abc:"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(user + secret))
		left := strings.Replace(Secrets(encoded, secret), Mark, "", 1)
		if len(left) > len(user)*4/3+4 {
			t.Errorf("user %q: %s is left of %s", user, left, encoded)
		}
	}
}

func TestSecretsHidesOverlapsAndNothingElse(t *testing.T) {
	if got, want := Secrets("abcdef\ntoken=x \xfc", "abcd", "", "cdef"), "(hidden)\ntoken=x \xfc"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
