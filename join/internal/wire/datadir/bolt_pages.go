package datadir

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"go.etcd.io/bbolt"
)

// A BoltDB page starts with its ID, its kind, its number of elements, and its number of further pages.
// An element of a branch has the offset and the length of a child's first key, and that child's ID.
const (
	pageHeaderBytes    = 16
	branchElementBytes = 16

	branchPage = 1
	leafPage   = 2
)

// checkIsTree follows the pages of a bucket that hold the keys from lowest on. bbolt
// would follow a circle of them until memory ran out, and its own check reads the whole file.
func checkIsTree(ctx context.Context, file io.ReaderAt, bucket *bbolt.Bucket, lowest []byte) error {
	if bucket.Root() == 0 {
		return nil // so small that it lies within its parent's page
	}
	pageBytes, order := bucket.Tx().DB().Info().PageSize, binary.NativeEndian
	page, seen := make([]byte, pageBytes), map[uint64]bool{}
	for waiting := []uint64{uint64(bucket.Root())}; len(waiting) > 0 && ctx.Err() == nil; {
		id := waiting[0]
		waiting = waiting[1:]
		if seen[id] || id >= uint64(bucket.Tx().Size())/uint64(pageBytes) { //nolint:gosec // sizes are positive
			return fmt.Errorf("page %d is out of place", id)
		}
		seen[id] = true
		if _, err := file.ReadAt(page, int64(id)*int64(pageBytes)); err != nil { //nolint:gosec // it is within the file
			return err
		}
		kind, count := order.Uint16(page[8:]), int(order.Uint16(page[10:]))
		if kind == leafPage {
			continue
		} else if kind != branchPage {
			return fmt.Errorf("page %d is neither a branch nor a leaf", id)
		}
		for i := count - 1; i >= 0; i-- { // these keys are short, so a branch takes one page
			element := page[pageHeaderBytes+i*branchElementBytes:]
			waiting = append(waiting, order.Uint64(element[8:]))
			firstKey := element[order.Uint32(element):][:order.Uint32(element[4:])]
			if bytes.Compare(firstKey, lowest) <= 0 {
				break
			}
		}
	}
	return ctx.Err()
}
