package gossip

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/internal/secretfile"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// KeySource finds the gossip keys that let a look read an encrypted pool.
type KeySource struct {
	file             *secretfile.File // nil if none was named
	dataDir, encrypt string           // from the agent's configuration
}

// NewKeySource checks the key file, if a path is given. dataDir and encrypt
// are the agent's settings of those names, where they are known.
func NewKeySource(ctx context.Context, path, dataDir, encrypt string) (*KeySource, *report.Error) {
	source := &KeySource{dataDir: dataDir, encrypt: encrypt}
	if path == "" {
		return source, nil
	}
	source.file = secretfile.New(path)
	if _, err := source.fromFile(ctx); err != nil {
		return nil, err
	}
	return source, nil
}

// Own is Find for a running agent, which may have no use for a keyring on disk.
func (s *KeySource) Own(ctx context.Context, self *cluster.Self, pool cluster.Pool) (keys [][]byte, source string, err *report.Error) {
	if self.NoKeyringFile {
		return (&KeySource{file: s.file, encrypt: s.encrypt}).Find(ctx, pool, "")
	}
	return s.Find(ctx, pool, self.DataDir)
}

// Find gives the keys, primary first, and says where they came from. An error
// is about the named file; keys from elsewhere may come with it.
func (s *KeySource) Find(ctx context.Context, pool cluster.Pool, dataDir string) (keys [][]byte, source string, err *report.Error) {
	if s.file != nil {
		keys, err = s.fromFile(ctx)
		if len(keys) > 0 {
			return keys, s.file.Path, nil
		}
		if ctx.Err() != nil {
			return nil, "", nil // time ran out, which is no fault of the file
		}
	}

	// The stored keyring comes before encrypt, as it does in Consul.
	name := "local.keyring"
	if pool == cluster.WAN {
		name = "remote.keyring"
	}
	if !filepath.IsAbs(dataDir) {
		dataDir = "" // it is relative to the agent's working directory, which is not known
	}
	for _, dir := range []string{dataDir, s.dataDir} {
		if dir == "" {
			continue
		}
		keyring := secretfile.New(filepath.Join(dir, "serf", name))
		if keys, _ := readKeys(ctx, keyring); len(keys) > 0 {
			return keys, keyring.Path, err
		}
	}
	if key, keyErr := decodeKey(s.encrypt); keyErr == nil {
		return [][]byte{key}, "encrypt, in Consul's configuration", err
	}
	return nil, "", err
}

func (s *KeySource) fromFile(ctx context.Context) ([][]byte, *report.Error) {
	keys, err := readKeys(ctx, s.file)
	if err != nil {
		return nil, report.Fail(report.CodeUsage, "the gossip key file %s can't be used: %v", secretfile.Shown(s.file.Path), err).
			WithHint("name a readable file that holds the key as consul keygen prints it, or a Consul keyring file")
	}
	return keys, nil
}

// readKeys reads one base64 key, or Consul's JSON list of them. A blank file has none.
func readKeys(ctx context.Context, file *secretfile.File) ([][]byte, error) {
	text, err := file.Read(ctx)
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
