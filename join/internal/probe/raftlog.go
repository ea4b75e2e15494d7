package probe

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/consul-join/consul-join/internal/uninterruptible"
	"github.com/consul-join/consul-join/join/internal/cluster"
)

// ReadRaftLog implements [Network]. BoltDB, the WAL and a snapshot's meta.json all
// keep a configuration's peers as text beside the word Suffrage, so no store has
// to be opened, which would wait for the lock of an agent that runs.
func (Host) ReadRaftLog(ctx context.Context, dataDir string) (cluster.Raft, error) {
	if dataDir == "" {
		return cluster.Raft{}, errNoDataDir
	}
	dir := filepath.Join(dataDir, "raft")
	return uninterruptible.Do(ctx, "search "+dir, func() (cluster.Raft, error) {
		search := peerSearch{
			ids:   regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`),
			addrs: regexp.MustCompile(`(\d+(\.\d+){3}|\[[0-9a-f:.]+\]):\d+`),
		}
		files := os.DirFS(dir)
		for _, pattern := range []string{"snapshots/*/meta.json", "raft.db", "wal/*.wal"} {
			names, _ := fs.Glob(files, pattern) // the patterns are sound
			for _, name := range names {
				if err := search.file(ctx, files, name); err != nil {
					return cluster.Raft{}, err
				}
			}
		}
		// Glob hides a directory that is closed to this user.
		for _, name := range []string{".", "wal", "snapshots"} {
			if _, err := fs.ReadDir(files, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return cluster.Raft{}, err
			}
		}
		return search.found, nil
	})
}

// peerSearch gathers the peers of every configuration that a log still has.
type peerSearch struct {
	ids, addrs *regexp.Regexp
	found      cluster.Raft
}

// peerBytes is more than one peer takes in any of the formats.
const peerBytes = 160

func (s *peerSearch) file(ctx context.Context, files fs.FS, name string) error {
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	const overlap = 2 * peerBytes
	window := make([]byte, 1<<20)
	for ctx.Err() == nil {
		copy(window, window[len(window)-overlap:])
		n, err := io.ReadFull(file, window[overlap:])
		s.search(window[:overlap+n])
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *peerSearch) search(data []byte) {
	for at := 0; ; at++ {
		next := bytes.Index(data[at:], []byte("Suffrage"))
		if next < 0 {
			return
		}
		at += next
		around := data[max(0, at-peerBytes):min(len(data), at+peerBytes)]
		for _, id := range s.ids.FindAll(around, -1) {
			s.found.PeerIDs = appendNew(s.found.PeerIDs, string(id))
		}
		for _, found := range s.addrs.FindAllIndex(around, -1) {
			addr, err := netip.ParseAddrPort(string(around[found[0]:found[1]]))
			if err == nil && found[0] > 0 && found[1] < len(around) { // or the cut has shortened it
				s.found.Peers = appendNew(s.found.Peers, addr)
			}
		}
	}
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
