package secretfile

import (
	"fmt"
	"os"
	"runtime"
	"testing"
)

func TestASecretInThePlaceOfAPathIsNotShown(t *testing.T) {
	const key, token = "q1Zr8/Tt0vYxWn3Kk9LmPaSd7Fg5HjUe2BcXo4IyRwE=", "0b9c3f52-6a1d-4e77-8d20-5f3a9c1e7b44"
	for _, secret := range []string{
		key, key[:32], token, token + "\n", `["` + key + `"]`, `[\"` + key + `\"]`, `encrypt = "` + key + `"`, "CONSUL_HTTP_TOKEN=" + token,
		`{"SecretID":"` + token + `"}`, "-----BEGIN EC PRIVATE KEY----- MHcCAQEE", "line one\nline two",
	} {
		if Shown(secret) == secret {
			t.Errorf("%q is shown", secret)
		}
	}
	for _, path := range []string{"/etc/consul/tls/private/consulca", "/run/secrets/" + token, `C:\Program Files\Consul\token.txt`, "my token", "/Users/Al/Library/ConsulServers1", "/Users/Al/Library/My/Big/ConsulToken"} {
		if Shown(path) != path {
			t.Errorf("%q is hidden", path)
		}
	}
}

func TestAPipeServesEveryReaderOfItsName(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	_, _ = w.WriteString("sesame\n")
	_ = w.Close()
	for range 2 {
		if got, err := New(fmt.Sprint("/proc/self/fd/", r.Fd())).Read(t.Context()); got != "sesame" {
			t.Fatalf("got %q, %v", got, err)
		}
	}
}
