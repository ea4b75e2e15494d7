package datadir

import (
	"encoding/binary"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"
)

// BenchmarkAStoreOf2GiB has the worst case too: no snapshot, and the last configuration at the log's start.
func BenchmarkAStoreOf2GiB(b *testing.B) {
	for name, dataBytes := range map[string]int{"large entries": 512 << 10, "small entries": 1 << 10} {
		b.Run(name, func(b *testing.B) {
			dir := fixture(b, "bolt")
			last := growLog(b, dir, dataBytes)
			read := func(b *testing.B, want string) {
				for b.Loop() {
					if got := outcome(b, dir); got != want {
						b.Fatal(got)
					}
				}
			}
			b.Run("no snapshot", func(b *testing.B) { read(b, "peers 1,2") })
			const snapshotThreshold = 16384 // Consul's default
			snapshotAt("2-n", int(max(last, snapshotThreshold+100)-snapshotThreshold))(b, dir)
			b.Run("a snapshot", func(b *testing.B) { read(b, "peers 9") })
		})
	}
}

func growLog(b *testing.B, dataDir string, dataBytes int) (last uint64) {
	db, err := bbolt.Open(filepath.Join(dataDir, BoltFile), 0, &bbolt.Options{NoSync: true})
	check(b, err)
	defer db.Close()
	data := make([]byte, dataBytes)
	const batchBytes = 32 << 20
	for range 2 << 30 / batchBytes {
		check(b, db.Update(func(tx *bbolt.Tx) error {
			logs := tx.Bucket([]byte("logs"))
			logs.FillPercent = 1
			lastKey, _ := logs.Cursor().Last()
			last = binary.BigEndian.Uint64(lastKey)
			for range batchBytes / dataBytes {
				last++
				check(b, logs.Put(key(last), command(last, data)))
			}
			return nil
		}))
	}
	return last
}
