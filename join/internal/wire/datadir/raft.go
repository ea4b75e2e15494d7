package datadir

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/consul-join/consul-join/internal/uninterruptible"
	"github.com/consul-join/consul-join/internal/unpack"
	"github.com/consul-join/consul-join/join/internal/cluster"
)

// The BoltDB files of the two kinds of log store, within the data directory.
var (
	BoltFile    = filepath.Join("raft", "raft.db")
	WALMetaFile = filepath.Join("raft", "wal", "wal-meta.db")
)

const (
	configurationEntry = 5 // the type of a log entry that holds a configuration
	// maxConfigurationBytes is room for thousands of peers.
	maxConfigurationBytes = 1 << 20
)

// ReadRaftConfiguration gives the peers that a stopped server will have at its
// next start, itself included. A server without a log has none.
//
// Like Raft, it takes the last configuration in the log after the newest
// snapshot, or else that snapshot's. Of older entries, only the log's last is read.
// The error may be [ErrInUse], [ErrUnknownFormat] or a [*DamagedError].
func ReadRaftConfiguration(ctx context.Context, dataDir string) ([]cluster.RaftPeer, error) {
	if dataDir == "" {
		return nil, ErrNoDataDir
	}
	return uninterruptible.Do(ctx, "raft configuration in "+dataDir, func() ([]cluster.RaftPeer, error) {
		stored, err := storedConfiguration(ctx, dataDir)
		if err != nil || len(stored) == 0 {
			return nil, err
		}
		pending, err := pendingRecovery(filepath.Join(dataDir, "raft"))
		if err != nil || len(pending) > 0 {
			return pending, err
		}
		return stored, nil
	})
}

func storedConfiguration(ctx context.Context, dataDir string) ([]cluster.RaftPeer, error) {
	snapshot, err := newestRaftSnapshot(filepath.Join(dataDir, "raft", "snapshots"))
	if err != nil {
		return nil, err
	}
	store, err := logStore(dataDir)
	if err != nil {
		return nil, err
	}
	search := searchBolt
	if store == WALMetaFile {
		search = searchWAL
	}
	path := filepath.Join(dataDir, store)
	found, err := search(ctx, path, snapshot.Index)
	switch {
	case err != nil:
		return nil, err
	case found.configuration != nil:
		return found.configuration.peers(), nil
	case found.firstIndex > snapshot.Index+1:
		missing := fmt.Errorf("entries %d to %d are neither in it nor in a snapshot", snapshot.Index+1, found.firstIndex-1)
		return nil, &DamagedError{Path: path, Err: missing}
	case found.firstIndex > 0 && len(snapshot.Configuration.Servers) == 0:
		return nil, ErrUnknownFormat // before raft_protocol 3, a log did not name node IDs
	}
	return snapshot.Configuration.peers(), nil
}

// logStore chooses as Consul does: where raft.db exists, the WAL is ignored.
func logStore(dataDir string) (string, error) {
	hasBolt, err := exists(filepath.Join(dataDir, BoltFile))
	if hasBolt {
		return BoltFile, nil
	}
	return WALMetaFile, err
}

// logSearch is the result of searching a log backwards, down to a snapshot's index.
type logSearch struct {
	configuration *configuration // the latest, or nil
	firstIndex    uint64         // the lowest that the search came to, or 0 if it met no entry
}

// configuration is Raft's own, which is msgpack in a log entry and JSON in a snapshot.
type configuration struct {
	Servers []struct {
		Suffrage    int // 0 for a voter
		ID, Address string
	}
}

func decodeConfiguration(data []byte) (*configuration, error) {
	var decoded configuration
	if _, err := new(unpack.Decoder).Decode(data, &decoded); err != nil {
		return nil, err
	}
	if len(decoded.Servers) == 0 {
		return nil, errors.New("a configuration has no servers")
	}
	return &decoded, nil
}

func (c *configuration) peers() (peers []cluster.RaftPeer) {
	for _, server := range c.Servers {
		peers = append(peers, newPeer(server.ID, server.Address, server.Suffrage == 0))
	}
	return peers
}

func newPeer(id, address string, voter bool) cluster.RaftPeer {
	addr, _ := netip.ParseAddrPort(address) // invalid for a host name, which peers.json may bring in
	return cluster.RaftPeer{ID: id, Addr: addr, Voter: voter}
}

// raftSnapshot is a snapshot's meta.json.
type raftSnapshot struct {
	ID            string
	Term, Index   uint64
	Configuration configuration
}

// SnapshotTerm gives the term of the Raft snapshot that a server would start from, or zero if it has none.
func SnapshotTerm(ctx context.Context, dataDir string) (uint64, error) {
	if dataDir == "" {
		return 0, ErrNoDataDir
	}
	return uninterruptible.Do(ctx, "snapshots in "+dataDir, func() (uint64, error) {
		newest, err := newestRaftSnapshot(filepath.Join(dataDir, "raft", "snapshots"))
		return newest.Term, err
	})
}

// newestRaftSnapshot passes over those that Raft passes over: the unfinished, and the damaged.
func newestRaftSnapshot(dir string) (newest raftSnapshot, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return raftSnapshot{}, err
	}
	for _, entry := range entries {
		if !entry.IsDir() || strings.HasSuffix(entry.Name(), ".tmp") {
			continue
		}
		var s raftSnapshot
		err := readJSON(filepath.Join(dir, entry.Name(), "meta.json"), &s)
		_, damaged := errors.AsType[*DamagedError](err)
		switch {
		case damaged || errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return raftSnapshot{}, err
		case cmp.Or(cmp.Compare(s.Term, newest.Term), cmp.Compare(s.Index, newest.Index), cmp.Compare(s.ID, newest.ID)) > 0:
			newest = s
		}
	}
	return newest, nil
}

// pendingRecovery gives the peers in peers.json, which replace the configuration at the next start.
func pendingRecovery(raftDir string) (peers []cluster.RaftPeer, _ error) {
	// Where peers.info is missing, Consul deletes peers.json unread.
	hasInfo, err := exists(filepath.Join(raftDir, "peers.info"))
	if !hasInfo {
		return nil, err
	}
	var entries []struct {
		ID, Address string
		NonVoter    bool `json:"non_voter"`
	}
	path := filepath.Join(raftDir, "peers.json")
	err = readJSON(path, &entries)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	hasVoter := false
	for _, entry := range entries {
		if entry.ID == "" || entry.Address == "" {
			return nil, &DamagedError{Path: path, Err: errors.New("a server has no id, or no address")}
		}
		hasVoter = hasVoter || !entry.NonVoter
		peers = append(peers, newPeer(entry.ID, entry.Address, !entry.NonVoter))
	}
	if !hasVoter {
		return nil, &DamagedError{Path: path, Err: errors.New("it lists no voter")}
	}
	return peers, nil
}

// readJSON takes what Raft takes: one value, with no byte-order mark, and anything after it.
func readJSON(path string, into any) error {
	file, _, err := openRegular(os.OpenFile, path)
	if err != nil {
		return err
	}
	defer file.Close()
	err = json.NewDecoder(io.LimitReader(file, maxConfigurationBytes)).Decode(into)
	if errors.Is(err, io.EOF) {
		err = errors.New("it is empty")
	}
	return damagedUnlessUnread(path, err)
}

// damagedUnlessUnread takes an error for damage, unless it has one of the other causes.
func damagedUnlessUnread(path string, err error) error {
	_, isDamaged := errors.AsType[*DamagedError](err)
	_, isSystems := errors.AsType[syscall.Errno](err)
	isCutShort := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if err == nil || isDamaged || isSystems || isCutShort || errors.Is(err, ErrUnknownFormat) {
		return err
	}
	return &DamagedError{Path: path, Err: err}
}
