package main

import (
	"log"
	"slices"
	"testing"

	cloud "github.com/hashicorp/go-discover"
)

func TestCensoredIsOneLine(t *testing.T) {
	got := censored("bad key "+secret+", sent Bearer abcdefgh12345: no\n\troute\x1b", []string{secret})
	if want := "bad key (hidden), sent Bearer (hidden): no route"; got != want {
		t.Errorf("got %q, want %q", got, want)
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
