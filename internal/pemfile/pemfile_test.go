package pemfile

import (
	"bytes"
	"os"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestAnyLineEndIsRead(t *testing.T) {
	for _, end := range []string{"\r\n", "\r"} {
		files := consultest.NewUnstarted(t, consultest.Config{HTTPS: true}).TLS()
		for _, name := range []string{files.CA, files.ClientCert, files.ClientKey} {
			text, err := os.ReadFile(name)
			if err == nil {
				err = os.WriteFile(name, bytes.ReplaceAll(text, []byte("\n"), []byte(end)), 0o600)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if _, err := Roots(t.Context(), File{Path: files.CA}, File{}); err != nil {
			t.Errorf("%q: %v", end, err)
		}
		if _, err := KeyPair(t.Context(), File{Path: files.ClientCert}, File{Path: files.ClientKey}); err != nil {
			t.Errorf("%q: %v", end, err)
		}
	}
}
