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

// openBolt takes a shared lock on a BoltDB file, so a server that starts
// meanwhile waits until it is closed. It gives nil for a file that is missing or empty.
func openBolt(path string) (*bbolt.DB, int64, error) {
	file, info, err := openRegular(os.OpenFile, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	if info.Size() == 0 {
		return nil, 0, file.Close()
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{
		ReadOnly: true,
		Timeout:  time.Nanosecond, // one try; zero would wait for ever
		OpenFile: func(string, int, fs.FileMode) (*os.File, error) { return file, nil },
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, 0, ErrInUse
	}
	return db, info.Size(), damagedUnlessUnread(path, err)
}

// viewBucket calls read, unless the file or the bucket has yet to be made.
func viewBucket(path, name string, read func(*bbolt.Bucket) error) (err error) {
	// bbolt trusts the file, which it maps into memory: damage shows as a panic or a fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = &DamagedError{Path: path, Err: errors.New("a page can't be decoded")}
		}
	}()
	db, size, err := openBolt(path)
	if db == nil {
		return err
	}
	defer db.Close()
	return damagedUnlessUnread(path, db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > size {
			return errors.New("it is cut short")
		}
		bucket := tx.Bucket([]byte(name))
		if bucket != nil {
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
	err := viewBucket(path, "logs", func(logs *bbolt.Bucket) error {
		cursor := logs.Cursor()
		for key, entry := cursor.Last(); key != nil && ctx.Err() == nil; key, entry = cursor.Prev() {
			index := binary.BigEndian.Uint64(key)
			leavesGap := found.firstIndex != 0 && index != found.firstIndex-1
			if index <= after || leavesGap {
				return nil
			}
			found.firstIndex = index
			var err error
			if found.configuration, err = configurationInBoltEntry(entry); err != nil {
				return fmt.Errorf("entry %d: %w", index, err)
			}
			if found.configuration != nil {
				return nil
			}
		}
		return ctx.Err()
	})
	return found, err
}

// configurationInBoltEntry gives nil for an entry of another type. It steps
// over that one's data, which is then never fetched from the disk.
func configurationInBoltEntry(entry []byte) (*configuration, error) {
	fields, rest, err := msgp.ReadMapHeaderBytes(entry)
	if err != nil {
		return nil, err
	}
	var entryType uint8
	var data []byte
	for range fields {
		var name, value []byte
		if name, value, err = msgp.ReadMapKeyZC(rest); err != nil {
			return nil, err
		}
		switch string(name) {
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
