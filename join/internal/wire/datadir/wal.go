package datadir

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.etcd.io/bbolt"
)

// The format is that of hashicorp/raft-wal, whose own reader can't be used: it
// opens the log for writing, and repairs it.
//
// A segment is a header and then frames, each padded to 8 bytes. A frame starts
// with its type, and has its length in bytes 4 to 7. Entries are written in
// batches, and a commit frame, with a checksum in place of a length, ends each.
const (
	segmentMagic       = 0x58eb6b0d
	segmentHeaderBytes = 32
	frameHeaderBytes   = 8
	binaryCodec        = 1

	entryFrame  = 1
	indexFrame  = 2
	commitFrame = 3
)

// segment is what wal-meta.db says of one file of the log.
type segment struct {
	ID, Codec uint64
	// BaseIndex is that of the file's first entry. Only those from MinIndex to MaxIndex are still in the log.
	BaseIndex, MinIndex, MaxIndex uint64
	SealTime                      time.Time // zero for the last segment, which has no MaxIndex
}

func (s segment) isSealed() bool { return !s.SealTime.IsZero() }

// searchWAL searches the entries whose index is above after. path is that of wal-meta.db.
func searchWAL(ctx context.Context, path string, after uint64) (found logSearch, _ error) {
	err := viewBucket(ctx, path, "wal-meta", nil, func(meta *bbolt.Bucket) error {
		if key, _ := meta.Cursor().First(); key == nil {
			return nil // the server stopped before it had made its first segment
		}
		var state struct{ Segments []segment }
		if err := json.Unmarshal(meta.Get([]byte("m")), &state); err != nil {
			return fmt.Errorf("its list of segments: %w", err)
		}
		for _, s := range slices.Backward(state.Segments) {
			if found.configuration != nil || s.isSealed() && s.MaxIndex <= after {
				break
			}
			file := filepath.Join(filepath.Dir(path), fmt.Sprintf("%020d-%016x.wal", s.BaseIndex, s.ID))
			inSegment, err := s.search(ctx, file, after)
			if err != nil {
				return damagedUnlessUnread(file, err)
			}
			if inSegment.firstIndex != 0 {
				found = inSegment
			}
		}
		return nil
	})
	return found, err
}

func (s segment) search(ctx context.Context, path string, after uint64) (logSearch, error) {
	if s.Codec != binaryCodec {
		return logSearch{}, ErrUnknownFormat
	}
	file, _, err := openRegular(os.OpenFile, path)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && s.isSealed():
		return logSearch{}, errors.New("it is missing")
	case missing:
		return logSearch{}, nil // the server stopped before it had made the file
	case err != nil:
		return logSearch{}, err
	}
	defer file.Close()

	first, last := max(s.MinIndex, s.BaseIndex, after+1), s.MaxIndex
	reader := &segmentReader{file: file}
	var found logSearch
	committed, err := reader.eachConfiguration(ctx, s.BaseIndex, func(index uint64, data []byte) (err error) {
		if index >= first && (index <= last || !s.isSealed()) {
			found.configuration, err = decodeConfiguration(data)
		}
		return err
	})
	switch {
	case err != nil:
		return logSearch{}, err
	case s.isSealed() && committed < last:
		return logSearch{}, fmt.Errorf("it ends before entry %d", last)
	case committed >= first:
		found.firstIndex = first
	}
	return found, nil
}

// segmentReader reads a segment through a small buffer, so that a large entry is stepped over unread.
type segmentReader struct {
	file   *os.File
	buffer []byte
	offset int64 // of the buffer
	err    error // of the first read that failed
}

// at gives n bytes, which hold until the next call. Past the file's end they are zeros, like its unused part.
func (r *segmentReader) at(offset int64, n int) []byte {
	isBuffered := offset >= r.offset && offset+int64(n) <= r.offset+int64(len(r.buffer))
	if !isBuffered {
		size := max(n, 4096)
		r.offset, r.buffer = offset, slices.Grow(r.buffer[:0], size)[:size]
		read, err := r.file.ReadAt(r.buffer, offset)
		clear(r.buffer[read:])
		if r.err == nil && !errors.Is(err, io.EOF) {
			r.err = err
		}
	}
	return r.buffer[offset-r.offset:][:n]
}

// eachConfiguration visits the configurations in the committed batches, and gives the index of the last
// committed entry. As in Consul, a frame that makes no sense ends the segment: a crash has torn it.
func (r *segmentReader) eachConfiguration(
	ctx context.Context, baseIndex uint64, visit func(index uint64, data []byte) error,
) (committed uint64, _ error) {
	type entry struct {
		index uint64
		data  []byte
	}
	var batch []entry // its configurations
	var batchStart int64
	hasMagic := binary.LittleEndian.Uint64(r.at(0, 8)) == segmentMagic
	var needsChecksum, isTorn bool // checking every batch would mean reading every byte

	for offset, next := int64(segmentHeaderBytes), baseIndex; ctx.Err() == nil && r.err == nil; {
		header := r.at(offset, frameHeaderBytes)
		kind, value := header[0], binary.LittleEndian.Uint32(header[4:])
		payload := offset + frameHeaderBytes
		switch kind {
		case entryFrame:
			index, data := r.entryAt(payload)
			if data != nil {
				batch = append(batch, entry{index, data})
			}
			needsChecksum = needsChecksum || data != nil || index != next
			next++
			fallthrough
		case indexFrame:
			offset = payload + (int64(value)+7)&^7
		case commitFrame:
			if isTorn {
				return 0, fmt.Errorf("the batch after entry %d has a wrong checksum", committed)
			}
			isTorn = needsChecksum && r.checksum(batchStart, offset) != value
			if !isTorn {
				if !hasMagic {
					return 0, errors.New("it does not start as a segment does")
				}
				for _, e := range batch {
					if err := visit(e.index, e.data); err != nil {
						return 0, fmt.Errorf("entry %d: %w", e.index, err)
					}
				}
				committed = next - 1
			}
			batch, needsChecksum, batchStart, offset = nil, false, payload, payload
		default:
			return committed, r.err
		}
	}
	return 0, errors.Join(ctx.Err(), r.err)
}

// entryAt gives an entry's index, and its data if it is a configuration.
// An entry starts with four varints: its index, its term, its type, and the length of its data.
func (r *segmentReader) entryAt(offset int64) (index uint64, data []byte) {
	var fields [4]uint64
	for i := range fields {
		value, size := binary.Uvarint(r.at(offset, binary.MaxVarintLen64))
		fields[i], offset = value, offset+int64(max(size, 0))
	}
	index, entryType, length := fields[0], fields[2], fields[3]
	if entryType != configurationEntry {
		return index, nil
	}
	return index, slices.Clone(r.at(offset, int(min(length, maxConfigurationBytes))))
}

func (r *segmentReader) checksum(start, end int64) uint32 {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, err := io.Copy(sum, io.NewSectionReader(r.file, start, end-start))
	r.err = errors.Join(r.err, err)
	return sum.Sum32()
}
