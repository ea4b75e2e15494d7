package join

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

// keySource finds the gossip keys that let a look read an encrypted pool.
type keySource struct {
	file       *secretFile // nil if none was named
	configured Configured
}

func newKeySource(path string, configured Configured) (*keySource, *Error) {
	source := &keySource{configured: configured}
	if path == "" {
		return source, nil
	}
	source.file = &secretFile{path: path}
	if _, err := source.fromFile(); err != nil {
		return nil, err
	}
	return source, nil
}

// find gives the keys, primary first, and says where they came from. An error
// is about the named file; keys from elsewhere may come with it.
func (s *keySource) find(pool Pool, dataDir string) (keys [][]byte, source string, err *Error) {
	if s.file != nil {
		if keys, err = s.fromFile(); len(keys) > 0 {
			return keys, s.file.path, nil
		}
	}

	// The stored keyring comes before encrypt, as it does in Consul.
	name := "local.keyring"
	if pool == WAN {
		name = "remote.keyring"
	}
	for _, dir := range []string{dataDir, s.configured.DataDir} {
		if dir == "" {
			continue
		}
		keyring := &secretFile{path: filepath.Join(dir, "serf", name)}
		if keys, _ := readKeys(keyring); len(keys) > 0 {
			return keys, keyring.path, err
		}
	}
	if key, keyErr := decodeKey(s.configured.Encrypt); keyErr == nil {
		return [][]byte{key}, "encrypt, in Consul's configuration", err
	}
	return nil, "", err
}

func (s *keySource) fromFile() ([][]byte, *Error) {
	keys, err := readKeys(s.file)
	if err != nil {
		return nil, failure(ReasonUsage, "the gossip key file %s can't be used: %v", shownPath(s.file.path), err).
			withHint("name a readable file that holds the key as consul keygen prints it, or a Consul keyring file")
	}
	return keys, nil
}

// readKeys reads one base64 key, or Consul's JSON list of them. A blank file has none.
func readKeys(file *secretFile) ([][]byte, error) {
	text, err := file.read()
	if err != nil || text == "" {
		return nil, err
	}
	encoded := []string{text}
	if strings.HasPrefix(text, "[") && json.Unmarshal([]byte(text), &encoded) != nil {
		return nil, errors.New("it starts as a keyring, but is not a JSON list of keys")
	}
	keys := make([][]byte, len(encoded))
	for i := range encoded {
		if keys[i], err = decodeKey(encoded[i]); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

func decodeKey(text string) ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || !slices.Contains([]int{16, 24, 32}, len(key)) {
		return nil, errors.New("it does not hold a base64 key of 16, 24 or 32 bytes")
	}
	return key, nil
}
