package datadir

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tinylib/msgp/msgp"
	"go.etcd.io/bbolt"
)

const fixturePageBytes = 4096

// fixture gives a data directory with a store that a real server wrote.
func fixture(t testing.TB, names ...string) (dataDir string) {
	t.Helper()
	dataDir = t.TempDir()
	for _, name := range names {
		archive, err := zip.OpenReader(filepath.Join("testdata", name+".zip"))
		check(t, err)
		_ = os.Remove(filepath.Join(dataDir, "raft", "peers.info"))
		check(t, errors.Join(os.CopyFS(filepath.Join(dataDir, "raft"), archive), archive.Close()))
	}
	return dataDir
}

// outcome has the first digit of each peer's ID, or the cause of the failure.
func outcome(t testing.TB, dataDir string) string {
	t.Helper()
	peers, err := ReadRaftConfiguration(t.Context(), dataDir)
	if damaged, is := errors.AsType[*DamagedError](err); is {
		if filepath.Ext(damaged.Path) == ".wal" {
			return "damaged segment"
		}
		return "damaged " + filepath.Base(damaged.Path)
	} else if err != nil {
		return err.Error()
	}
	var digits []string
	for _, peer := range peers {
		digits = append(digits, fmt.Sprintf("%.1s", peer.ID))
	}
	return "peers " + strings.Join(digits, ",")
}

func put(name, text string) func(testing.TB, string) {
	return func(t testing.TB, dataDir string) {
		path := filepath.Join(dataDir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(text), 0o600))
	}
}

func cutTo(name string, size int64) func(testing.TB, string) {
	return func(t testing.TB, dataDir string) { check(t, os.Truncate(filepath.Join(dataDir, name), size)) }
}

func snapshotAt(dir string, index int) func(testing.TB, string) {
	const meta = `{"Version":1,"Index":%d,"Term":2,"Configuration":{"Servers":[{"ID":"9","Address":"10.0.0.9:8300"}]}}`
	return put("raft/snapshots/"+dir+"/meta.json", fmt.Sprintf(meta, index))
}

func both(first, second func(testing.TB, string)) func(testing.TB, string) {
	return func(t testing.TB, dataDir string) {
		first(t, dataDir)
		second(t, dataDir)
	}
}

// segmentWithLatest finds the last configuration, by the last mention of the non-voter's suffrage.
func segmentWithLatest(t testing.TB, dataDir string) (path string, data []byte, at int) {
	paths, _ := filepath.Glob(filepath.Join(dataDir, "raft", "wal", "*.wal"))
	for _, candidate := range paths {
		text := contents(t, candidate)
		if found := bytes.LastIndex(text, []byte(nonVoterID+"\xa8Suffrage")); found >= 0 {
			path, data, at = candidate, text, found
		}
	}
	return path, data, at
}

// tearLatest leaves the WAL as a power cut would, in the middle of writing the last configuration.
func tearLatest(t testing.TB, dataDir string) {
	path, data, at := segmentWithLatest(t, dataDir)
	db, err := bbolt.Open(filepath.Join(dataDir, WALMetaFile), 0, nil)
	check(t, err)
	defer db.Close()
	check(t, db.Update(func(tx *bbolt.Tx) error {
		meta := tx.Bucket([]byte("wal-meta"))
		var state struct{ Segments []segment }
		check(t, json.Unmarshal(meta.Get([]byte("m")), &state))
		for i, s := range state.Segments {
			if strings.HasPrefix(filepath.Base(path), fmt.Sprintf("%020d", s.BaseIndex)) {
				state.Segments = append(state.Segments[:i], segment{ID: s.ID, Codec: s.Codec, BaseIndex: s.BaseIndex})
			}
		}
		encoded, _ := json.Marshal(state)
		return meta.Put([]byte("m"), encoded)
	}))
	end := at &^ 7
	for !bytes.HasPrefix(data[end:], []byte{commitFrame, 0, 0, 0}) {
		end += 8
	}
	data[at] = '7'
	check(t, os.WriteFile(path, data[:end+frameHeaderBytes], 0o600))
}

func changeEntries(change func(logs *bbolt.Bucket) error) func(testing.TB, string) {
	return func(t testing.TB, dataDir string) {
		db, err := bbolt.Open(filepath.Join(dataDir, BoltFile), 0, nil)
		check(t, err)
		defer db.Close()
		check(t, db.Update(func(tx *bbolt.Tx) error { return change(tx.Bucket([]byte("logs"))) }))
	}
}

// closeCircle makes the last child of the log's top page that page itself.
func closeCircle(t testing.TB, dataDir string) {
	var top uint64
	changeEntries(func(logs *bbolt.Bucket) error {
		top = uint64(logs.Root())
		return nil
	})(t, dataDir)
	path := filepath.Join(dataDir, BoltFile)
	data := contents(t, path)
	page := data[top*fixturePageBytes:]
	end := pageHeaderBytes + branchElementBytes*binary.NativeEndian.Uint16(page[10:])
	binary.NativeEndian.PutUint64(page[end-8:], top)
	check(t, os.WriteFile(path, data, 0o600))
}

func key(index uint64) []byte { return binary.BigEndian.AppendUint64(nil, index) }

// command is a log entry that holds no configuration.
func command(index uint64, data []byte) []byte {
	entry := msgp.AppendUint64([]byte("\x83\xa4Type\x00\xa5Index"), index)
	return msgp.AppendBytes(msgp.AppendString(entry, "Data"), data)
}

func TestStoresThatWereChanged(t *testing.T) {
	t.Parallel()
	const recovery = `[{"id": "8", "address": "consul-8:8300"}]`
	noise, unchanged := strings.Repeat("x", 1<<15), func(testing.TB, string) {}
	garbageAt1000 := changeEntries(func(logs *bbolt.Bucket) error { return logs.Put(key(1000), []byte("x")) })
	commandAt1001 := changeEntries(func(logs *bbolt.Bucket) error {
		return logs.Put(key(1001), command(1001, nil))
	})
	for name, c := range map[string]struct {
		stores string
		change func(t testing.TB, dataDir string)
		want   string
	}{
		"no store":                 {"", unchanged, "peers "},
		"no store, and peers.json": {"", put("raft/peers.json", recovery), "peers "},
		"BoltDB":                   {"bolt", unchanged, "peers 1,2"},
		"the WAL":                  {"wal", unchanged, "peers 1,2"},
		"raft.db hides the WAL":    {"wal", put(BoltFile, ""), "peers "},
		"and the WAL's damage":     {"bolt wal", put(WALMetaFile, noise), "peers 1,2"},
		"raft.db is noise":         {"bolt", put(BoltFile, noise), "damaged raft.db"},
		"raft.db is cut short":     {"bolt", cutTo(BoltFile, 1<<16), "damaged raft.db"},
		"raft.db is one byte":      {"bolt", cutTo(BoltFile, 1), "damaged raft.db"},
		"raft.db is a directory":   {"", put("raft/raft.db/x", ""), "damaged raft.db"},
		"pages form a circle":      {"bolt", closeCircle, "damaged raft.db"},
		"an entry is noise":        {"bolt", garbageAt1000, "damaged raft.db"},
		"entries are missing":      {"bolt", commandAt1001, "damaged raft.db"},
		"wal-meta.db is noise":     {"wal", put(WALMetaFile, noise), "damaged wal-meta.db"},
		"wal-meta.db is cut short": {"wal", cutTo(WALMetaFile, 1<<13), "damaged wal-meta.db"},
		"the last write is torn":   {"wal", tearLatest, "peers 1,2,3"},
		"an older snapshot":        {"bolt", snapshotAt("2-3", 3), "peers 1,2"},
		"an older snapshot, WAL":   {"wal", snapshotAt("2-3", 3), "peers 1,2"},
		"a newer snapshot":         {"bolt", both(snapshotAt("2-999", 999), snapshotAt("2-3", 3)), "peers 9"},
		"a newer snapshot, WAL":    {"wal", snapshotAt("2-999", 999), "peers 9"},
		"an unfinished snapshot":   {"bolt", snapshotAt("2-999.tmp", 999), "peers 1,2"},
		"a damaged snapshot":       {"bolt", put("raft/snapshots/2-999/meta.json", "{"), "peers 1,2"},
		"what a snapshot has, unread": {
			"bolt", both(both(garbageAt1000, commandAt1001), snapshotAt("2-1000", 1000)), "peers 9",
		},
		"peers.json":               {"wal", put("raft/peers.json", recovery), "peers 8"},
		"peers.json lists nobody":  {"bolt", put("raft/peers.json", "[]"), "damaged peers.json"},
		"peers.json of protocol 2": {"bolt", put("raft/peers.json", `["10.0.0.1:8300"]`), "damaged peers.json"},
		"peers.json, no peers.info": {"bolt", func(t testing.TB, dataDir string) {
			check(t, os.Remove(filepath.Join(dataDir, "raft", "peers.info")))
			put("raft/peers.json", recovery)(t, dataDir)
		}, "peers 1,2"},
		"a segment is missing": {"wal", func(t testing.TB, dataDir string) {
			path, _, _ := segmentWithLatest(t, dataDir)
			check(t, os.Remove(path))
		}, "damaged segment"},
		"a configuration has rotted": {"wal", func(t testing.TB, dataDir string) {
			path, data, at := segmentWithLatest(t, dataDir)
			data[at] = '7'
			check(t, os.WriteFile(path, data, 0o600))
		}, "damaged segment"},
	} {
		dir := fixture(t, strings.Fields(c.stores)...)
		c.change(t, dir)
		if got := strings.Replace(outcome(t, dir), "1,3,2", "1,2,3", 1); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// overwriter gives the outcome with other bytes at an offset of a file, and then puts the sound ones back.
type overwriter func(offset int, with []byte) (outcome string)

func forEachFileOfAStore(t *testing.T, damage func(name string, sound []byte, overwrite overwriter) (noticed int)) {
	t.Helper()
	for store, pattern := range map[string]string{"bolt": "raft/raft.db", "wal": "raft/wal/*"} {
		dir, noticed := fixture(t, store), 0
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		for _, path := range paths {
			sound := contents(t, path)
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			check(t, err)
			noticed += damage(filepath.Base(path), sound, func(offset int, with []byte) string {
				_, err := file.WriteAt(with, int64(offset))
				check(t, err)
				got := outcome(t, dir)
				_, err = file.WriteAt(sound[offset:][:len(with)], int64(offset))
				check(t, err)
				return got
			})
			check(t, file.Close())
		}
		if noticed == 0 {
			t.Errorf("%s: no damage was noticed", store)
		}
	}
}

func isZeros(data []byte) bool { return len(bytes.TrimLeft(data, "\x00")) == 0 }

func TestNoiseInAnyPageIsDamageOrHarmless(t *testing.T) {
	t.Parallel()
	forEachFileOfAStore(t, func(name string, sound []byte, overwrite overwriter) (noticed int) {
		random := rand.NewChaCha8([32]byte{})
		for page := 0; page+fixturePageBytes <= len(sound); page += fixturePageBytes {
			if isZeros(sound[page:][:fixturePageBytes]) {
				continue
			}
			for skip := 0; skip < 64; skip += 8 { // further and further into the page's header
				noise := make([]byte, 64)
				_, _ = random.Read(noise)
				if got := overwrite(page+skip, noise); strings.HasPrefix(got, "damaged") {
					noticed++
				} else if got != "peers 1,2" {
					t.Errorf("noise at %d of %s: got %q", page+skip, name, got)
				}
			}
		}
		return noticed
	})
}

// A server that seems to have no log may enter any cluster.
func TestZerosInAnyWordNeverHideTheLog(t *testing.T) {
	t.Parallel()
	forEachFileOfAStore(t, func(name string, sound []byte, overwrite overwriter) (noticed int) {
		const wordBytes = 8
		for at := 0; at+wordBytes <= len(sound); at += wordBytes {
			if isZeros(sound[at:][:wordBytes]) {
				continue
			}
			if got := overwrite(at, make([]byte, wordBytes)); strings.HasPrefix(got, "damaged") {
				noticed++
			} else if got == "peers " {
				t.Errorf("zeros at %d of %s: the server seems to have no log", at, name)
			}
		}
		return noticed
	})
}
