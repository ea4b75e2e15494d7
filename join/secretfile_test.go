package join

import (
	"bytes"
	"encoding/base64"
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
		source, err := newTokenSource(writeFile(t, filepath.Join(t.TempDir(), "token"), content), "fallback")
		if err != nil || source.token() != want {
			t.Errorf("%q: got error %v, or the wrong token", content, err)
		}
	}
}

func TestABadTokenFileIsNamedAndNotQuoted(t *testing.T) {
	for _, content := range []string{"SecretID: " + testToken, `"` + testToken + `"`, testToken + "\n" + testToken, strings.Repeat(testToken, 2000)} {
		path := writeFile(t, filepath.Join(t.TempDir(), "token"), content)
		if _, err := newTokenSource(path, ""); err == nil || !strings.Contains(err.Message, path) || strings.Contains(err.Message, testToken) {
			t.Errorf("%.60q: got %v", content, err)
		}
	}
	if _, err := newTokenSource(testToken, ""); err == nil || strings.Contains(err.Message, testToken) {
		t.Errorf("a token in the place of its file: got %v", err)
	}
}

func TestARotatedTokenIsPickedUp(t *testing.T) {
	path := writeFile(t, filepath.Join(t.TempDir(), "token"), "first")
	source, _ := newTokenSource(path, "")
	if err := os.Remove(path); err != nil || source.token() != "first" {
		t.Errorf("with the file gone: got %q and %v", source.token(), err)
	}
	writeFile(t, path, "second")
	if got := source.token(); got != "second" {
		t.Errorf("got %q", got)
	}
}

func TestWhereTheGossipKeyComesFrom(t *testing.T) {
	key := func(n byte) string { return base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{n}, 32)) }
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "serf", "local.keyring"), `["`+key(2)+`", "`+key(9)+`"]`)
	writeFile(t, filepath.Join(dir, "serf", "remote.keyring"), `["`+key(3)+`"]`)
	for name, c := range map[string]struct {
		file, dataDir string
		pool          Pool
		want          byte
	}{
		"the named file":         {"\xef\xbb\xbf " + key(1) + "\r\n", dir, LAN, 1},
		"a named keyring":        {utf16LE(`["` + key(1) + `"]`), dir, LAN, 1},
		"the stored keyring":     {"\n", dir, LAN, 2},
		"the WAN's keyring":      {"\n", dir, WAN, 3},
		"encrypt, with no other": {"\n", t.TempDir(), LAN, 4},
	} {
		source, err := newKeySource(writeFile(t, filepath.Join(t.TempDir(), "key"), c.file), Configured{Encrypt: key(4)})
		if err != nil {
			t.Fatal(name, err)
		}
		if keys, from, _ := source.find(c.pool, c.dataDir); len(keys) == 0 || keys[0][0] != c.want {
			t.Errorf("%s: got the wrong key, from %q", name, from)
		}
	}

	for _, content := range []string{"sesame", key(1)[4:], `["` + key(1)} {
		if _, err := newKeySource(writeFile(t, filepath.Join(dir, "key"), content), Configured{}); err == nil || strings.Contains(err.Message, content) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
