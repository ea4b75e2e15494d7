package gossip

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/internal/secretfile"
	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// KeySearch says where the gossip keys may be that let a look read an encrypted pool.
type KeySearch struct {
	File string // that the user named, or empty
	// FileLast uses that file only where the agent's own keys are in doubt, and not before them.
	FileLast bool
	Profile  *agent.Profile
	Self     *cluster.Self // nil unless the agent runs, and has said who it is
	Pool     cluster.Pool
}

// Keys are what a search found.
type Keys struct {
	List [][]byte // the primary first
	// Keyring is the path of the agent's keyring, if they came from that, and File that of the user's file.
	Keyring, File string
	Doubt         KeyDoubt
	// Problem is with the user's file. Keys from elsewhere may come with it.
	Problem *report.Error
}

// KeyDoubt says why keys may not be those that the agent speaks with.
type KeyDoubt int

// The doubts.
const (
	NoDoubt         KeyDoubt = iota
	DoubtUsersFile           // the agent's own keys are known, and are others
	DoubtKeyring             // a keyring overrides encrypt, and none could be read
	DoubtPartWay             // the agent is part-way into encryption
	DoubtAutoConfig          // the servers give the agent its key
	DoubtFlags               // the files have no key, and the agent's flags were not seen
)

// AreOwn reports whether these are surely the agent's keys, or it surely has none. Only then does a key
// that fails prove anything.
func (k Keys) AreOwn() bool { return k.Doubt == NoDoubt }

// Source says where the keys came from, for a person.
func (k Keys) Source() string {
	if len(k.List) == 0 {
		return ""
	}
	return cmp.Or(k.File, k.Keyring, "encrypt, in Consul's configuration")
}

// Find reads the files anew, so that a rotated key is picked up.
func (s KeySearch) Find(ctx context.Context) Keys {
	own := s.agentsKeys(ctx)
	if s.File == "" || s.FileLast && own.AreOwn() {
		return own
	}
	list, problem := ReadKeyFile(ctx, s.File)
	if len(list) == 0 {
		if ctx.Err() == nil { // or else time ran out, which is no fault of the file
			own.Problem = problem
		}
		return own
	}
	given := Keys{List: list, File: s.File, Doubt: own.Doubt}
	if own.AreOwn() && !slices.EqualFunc(list, own.List, bytes.Equal) {
		given.Doubt = DoubtUsersFile
	}
	return given
}

// agentsKeys takes the stored keyring before encrypt, as Consul does.
func (s KeySearch) agentsKeys(ctx context.Context) Keys {
	keys, hasNoKeyring := s.storedKeys(ctx)
	if key, err := decodeKey(string(s.Profile.Gossip.Key)); err == nil && keys.Keyring == "" {
		keys.List = [][]byte{key}
	}
	isRunning := s.Self != nil
	switch {
	case !isRunning && s.Profile.Gossip.SendsUnencrypted:
		keys.Doubt = DoubtPartWay
	case keys.Keyring != "":
	case isRunning || !hasNoKeyring: // a running agent's keys may have been rotated since its start
		keys.Doubt = DoubtKeyring
	case len(keys.List) > 0:
	case s.Profile.AutoConfig:
		keys.Doubt = DoubtAutoConfig
	case s.Profile.Coverage != agent.Complete || s.Profile.Gossip.Key != "":
		keys.Doubt = DoubtFlags
	}
	return keys
}

// storedKeys reads the keyring in the data directory. hasNone is set where the agent surely has none.
func (s KeySearch) storedKeys(ctx context.Context) (keys Keys, hasNone bool) {
	if s.Self == nil && s.Profile.Gossip.NoKeyringFile || s.Self != nil && s.Self.NoKeyringFile {
		return Keys{}, true
	}
	name := "local.keyring"
	if s.Pool == cluster.WAN {
		name = "remote.keyring"
	}
	// Beside a container, the agent's directory can be at the path that only the files name.
	agentsDir := cluster.DataDirOf(s.Profile, s.Self)
	for _, dir := range slices.Compact([]string{agentsDir, s.Profile.DataDir}) {
		if dir == "" {
			continue
		}
		path := filepath.Join(dir, "serf", name)
		list, err := readKeys(ctx, path)
		if len(list) == 0 {
			hasNone = errors.Is(err, fs.ErrNotExist)
			continue
		}
		keys = Keys{List: list, Keyring: path}
		if dir != agentsDir || s.Self != nil && s.Self.DataDir == "" {
			keys.Doubt = DoubtKeyring
		}
		return keys, false
	}
	return Keys{}, hasNone
}

// ReadKeyFile reads the file that the user named. An empty path, or a blank file, has no keys.
func ReadKeyFile(ctx context.Context, path string) ([][]byte, *report.Error) {
	if path == "" {
		return nil, nil
	}
	keys, err := readKeys(ctx, path)
	if err != nil {
		return nil, report.Fail(report.CodeUsage, "the gossip key file %s can't be used: %v", secretfile.Shown(path), err).
			WithHint("name a readable file that holds the key as consul keygen prints it, or a Consul keyring file")
	}
	return keys, nil
}

// readKeys reads one base64 key, or Consul's JSON list of them. A blank file has none.
func readKeys(ctx context.Context, path string) ([][]byte, error) {
	text, err := secretfile.New(path).Read(ctx)
	if err != nil || text == "" {
		return nil, err
	}
	encoded := []string{text}
	if strings.HasPrefix(text, "[") && json.Unmarshal([]byte(text), &encoded) != nil {
		return nil, errors.New("it starts as a keyring, but is not a JSON list of keys")
	}
	keys := make([][]byte, len(encoded))
	for i := range encoded {
		keys[i], err = decodeKey(encoded[i])
		if err != nil {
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
