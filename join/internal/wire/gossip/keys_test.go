package gossip

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

func utf16LE(text string) string {
	return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWhereTheGossipKeyComesFrom(t *testing.T) {
	key := func(n byte) string { return base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{n}, 32)) }
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "serf", "local.keyring"), `["`+key(2)+`", "`+key(9)+`"]`)
	writeFile(t, filepath.Join(dir, "serf", "remote.keyring"), `["`+key(3)+`"]`)
	for name, c := range map[string]struct {
		file, dataDir string
		pool          cluster.Pool
		want          byte
	}{
		"the named file":         {"\xef\xbb\xbf " + key(1) + "\r\n", dir, cluster.LAN, 1},
		"a named keyring":        {utf16LE(`["` + key(1) + `"]`), dir, cluster.LAN, 1},
		"the stored keyring":     {"\n", dir, cluster.LAN, 2},
		"the WAN's keyring":      {"\n", dir, cluster.WAN, 3},
		"encrypt, with no other": {"\n", t.TempDir(), cluster.LAN, 4},
	} {
		source, err := NewKeySource(t.Context(), writeFile(t, filepath.Join(t.TempDir(), "key"), c.file), "", key(4))
		if err != nil {
			t.Fatal(name, err)
		}
		if keys, from, _ := source.Find(t.Context(), c.pool, c.dataDir); len(keys) == 0 || keys[0][0] != c.want {
			t.Errorf("%s: got the wrong key, from %q", name, from)
		}
	}

	for _, content := range []string{"sesame", key(1)[4:], `["` + key(1)} {
		if _, err := NewKeySource(t.Context(), writeFile(t, filepath.Join(dir, "key"), content), "", ""); err == nil || strings.Contains(err.Message, content) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
