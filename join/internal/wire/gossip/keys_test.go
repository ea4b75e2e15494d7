package gossip

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/join/agent"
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
		doubt         KeyDoubt
	}{
		"the named file":         {"\xef\xbb\xbf " + key(1) + "\r\n", dir, cluster.LAN, 1, DoubtUsersFile},
		"a named keyring":        {utf16LE(`["` + key(1) + `"]`), dir, cluster.LAN, 1, DoubtUsersFile},
		"a copy of the keyring":  {key(3), dir, cluster.WAN, 3, NoDoubt},
		"the stored keyring":     {"\n", dir, cluster.LAN, 2, NoDoubt},
		"the WAN's keyring":      {"\n", dir, cluster.WAN, 3, NoDoubt},
		"encrypt, with no other": {"\n", t.TempDir(), cluster.LAN, 4, DoubtKeyring},
	} {
		var profile agent.Profile
		profile.Gossip.Key = agent.Secret(key(4))
		keys := KeySearch{
			File:    writeFile(t, filepath.Join(t.TempDir(), "key"), c.file),
			Profile: &profile, Self: &cluster.Self{DataDir: c.dataDir}, Pool: c.pool,
		}.Find(t.Context())
		if len(keys.List) == 0 || keys.List[0][0] != c.want || keys.Doubt != c.doubt || keys.Problem != nil {
			t.Errorf("%s: got the key from %q, with doubt %d and %v", name, keys.Source(), keys.Doubt, keys.Problem)
		}
	}

	for _, content := range []string{"sesame", key(1)[4:], `["` + key(1)} {
		if _, err := ReadKeyFile(t.Context(), writeFile(t, filepath.Join(dir, "key"), content)); err == nil ||
			strings.Contains(err.Message, content) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
