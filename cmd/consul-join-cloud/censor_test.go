package main

import (
	"encoding/base64"
	"fmt"
	"log"
	"net/url"
	"slices"
	"strings"
	"testing"

	cloud "github.com/hashicorp/go-discover"
)

func TestCensor(t *testing.T) {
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
		"failed to get token: no\n\troute\x1b":          "failed to get token: no route",
	} {
		if got := censor(message, []string{secret}); got != want {
			t.Errorf("censor(%q)\n got %s\nwant %s", message, got, want)
		}
	}
}

func TestCensorInsideBase64(t *testing.T) {
	for _, user := range []string{"", "a:", "ab:", "abc:"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(user + secret))
		left := strings.Replace(censor(encoded, []string{secret}), hiddenMark, "", 1)
		if len(left) > len(user)*4/3+4 {
			t.Errorf("user %q: %s is left of %s", user, left, encoded)
		}
	}
}

func TestSecrets(t *testing.T) {
	config := map[string]string{"provider": "os", "region": "r1", "insecure": "true", "password": "pw", "new_key": "n", "auth_url": "https://u:p@h"}
	got := secrets(config, []string{"OS_PASSWORD=long enough", "HOME=/home/somebody", "USE_TOKEN=1"})
	slices.Sort(got)
	if want := []string{"https://u:p@h", "long enough", "n", "p", "pw", "u"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

type crashingProvider struct{ cloud.Provider }

func (crashingProvider) Addrs(args map[string]string, _ *log.Logger) ([]string, error) {
	panic("bad token " + args["token"])
}

func TestPanicIsCensored(t *testing.T) {
	cloud.Providers["crashing"] = crashingProvider{}
	defer delete(cloud.Providers, "crashing")
	_, err := findAddresses("provider=crashing token=S3CR3T")
	if want := "the provider crashed: bad token (hidden)"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
