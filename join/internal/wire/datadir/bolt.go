package datadir

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"time"

	"github.com/tinylib/msgp/msgp"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/consul-join/consul-join/internal/unpack"
)

// boltFile is a BoltDB file that is open for reading.
type boltFile struct {
	*bbolt.DB
	file *os.File
	size int64
}

// openBolt takes a shared lock on a BoltDB file, so a server that starts
// meanwhile waits until it is closed. It gives nil for a file that is missing or empty.
func openBolt(path string) (*boltFile, error) {
	file, info, err := openRegular(os.OpenFile, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if info.Size() == 0 {
		return nil, file.Close()
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{
		ReadOnly: true,
		Timeout:  time.Nanosecond, // one try; zero would wait for ever
		OpenFile: func(string, int, fs.FileMode) (*os.File, error) { return file, nil },
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, ErrInUse
	} else if err != nil {
		return nil, damagedUnlessUnread(path, err)
	}
	return &boltFile{DB: db, file: file, size: info.Size()}, nil
}

// viewBucket calls read, unless the file or the bucket has yet to be made. It may read the keys from lowest on.
func viewBucket(ctx context.Context, path, name string, lowest []byte, read func(*bbolt.Bucket) error) (err error) {
	// bbolt trusts the file, which it maps into memory: damage shows as a panic or a fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = &DamagedError{Path: path, Err: errors.New("a page can't be decoded")}
		}
	}()
	db, err := openBolt(path)
	if db == nil {
		return err
	}
	defer db.Close()
	return damagedUnlessUnread(path, db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > db.size {
			return errors.New("it is cut short")
		}
		if err := checkIsTree(ctx, db.file, tx.Cursor().Bucket(), nil); err != nil {
			return err
		}
		if bucket := tx.Bucket([]byte(name)); bucket != nil {
			if err := checkIsTree(ctx, db.file, bucket, lowest); err != nil {
				return err
			}
			return read(bucket)
		}
		if other, _ := tx.Cursor().First(); other != nil { // a store's buckets are made together
			return fmt.Errorf("it has no bucket %q", name)
		}
		return nil
	}))
}

// searchBolt searches the entries of raft.db whose index is above after.
func searchBolt(ctx context.Context, path string, after uint64) (found logSearch, _ error) {
	err := viewBucket(ctx, path, "logs", binary.BigEndian.AppendUint64(nil, after), func(logs *bbolt.Bucket) error {
		cursor := logs.Cursor()
		for key, entry := cursor.Last(); key != nil && ctx.Err() == nil; key, entry = cursor.Prev() {
			index := binary.BigEndian.Uint64(key)
			latest, err := configurationInBoltEntry(index, entry)
			if err != nil {
				return fmt.Errorf("entry %d: %w", index, err)
			}
			leavesGap := found.firstIndex != 0 && index != found.firstIndex-1
			if index <= after || leavesGap {
				return nil
			}
			found = logSearch{configuration: latest, firstIndex: index}
			if latest != nil || index == after+1 {
				return nil
			}
		}
		return ctx.Err()
	})
	return found, err
}

// configurationInBoltEntry gives nil for an entry of another type. It steps
// over that one's data, which is then never fetched from the disk.
func configurationInBoltEntry(index uint64, entry []byte) (*configuration, error) {
	fields, rest, err := msgp.ReadMapHeaderBytes(entry)
	if err != nil {
		return nil, err
	}
	var ownIndex uint64
	var entryType uint8
	var data []byte
	for range fields {
		var name, value []byte
		name, value, err = msgp.ReadMapKeyZC(rest)
		if err != nil {
			return nil, err
		}
		switch string(name) {
		case "Index":
			ownIndex, rest, err = msgp.ReadUint64Bytes(value)
		case "Type":
			entryType, rest, err = msgp.ReadUint8Bytes(value)
		case "Data":
			data = value
			fallthrough
		default:
			rest, err = skipField(value)
		}
		if err != nil {
			return nil, err
		}
	}
	// BoltDB has no checksums, and a key that has rotted could pass for the log's end.
	if ownIndex != index {
		return nil, fmt.Errorf("it has the index %d", ownIndex)
	}
	if entryType != configurationEntry {
		return nil, nil
	}
	encoded, _, err := msgp.ReadMapKeyZC(data) // bytes are a string or a binary, as a key is
	if err != nil {
		return nil, err
	}
	return decodeConfiguration(encoded)
}

// skipField also steps over an extension, which is how some versions encode an entry's time.
func skipField(value []byte) (rest []byte, err error) {
	if kind := msgp.NextType(value); kind == msgp.ExtensionType || kind == msgp.TimeType {
		return msgp.Skip(value)
	}
	return unpack.Skip(value)
}
