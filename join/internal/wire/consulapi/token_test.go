package consulapi

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func utf16LE(text string) string {
	return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
}

func TestTokenFilesAsPeopleSaveThem(t *testing.T) {
	for content, want := range map[string]string{
		testToken:                    testToken,
		"  " + testToken + " \r\n\n": testToken,
		"\xef\xbb\xbf" + testToken:   testToken,
		utf16LE(testToken + "\r\n"):  testToken,
		"\n":                         "fallback",
		"\xef\xbb\xbf":               "fallback",
	} {
		source, err := newTokenSource(t.Context(), writeFile(t, filepath.Join(t.TempDir(), "token"), content), "fallback")
		if err != nil || source.token() != want {
			t.Errorf("%q: got error %v, or the wrong token", content, err)
		}
	}
}

func TestABadTokenFileIsNamedAndNotQuoted(t *testing.T) {
	for _, content := range []string{"SecretID: " + testToken, `"` + testToken + `"`, testToken + "\n" + testToken, strings.Repeat(testToken, 2000)} {
		path := writeFile(t, filepath.Join(t.TempDir(), "token"), content)
		if _, err := newTokenSource(t.Context(), path, ""); err == nil || !strings.Contains(err.Message, path) || strings.Contains(err.Message, testToken) {
			t.Errorf("%.60q: got %v", content, err)
		}
	}
	if _, err := newTokenSource(t.Context(), testToken, ""); err == nil || strings.Contains(err.Message, testToken) {
		t.Errorf("a token in the place of its file: got %v", err)
	}
}

func TestARotatedTokenIsPickedUp(t *testing.T) {
	path := writeFile(t, filepath.Join(t.TempDir(), "token"), "first")
	source, _ := newTokenSource(t.Context(), path, "")
	if err := os.Remove(path); err != nil || source.token() != "first" {
		t.Errorf("with the file gone: got %q and %v", source.token(), err)
	}
	writeFile(t, path, "second")
	if got := source.token(); got != "second" {
		t.Errorf("got %q", got)
	}
}
