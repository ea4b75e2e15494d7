// Package datadir reads what an agent keeps in its data directory: a server's
// Raft configuration, and Serf's snapshots. It never writes to the Raft store.
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// Causes that a caller can tell apart. Others are the system's own, such as [fs.ErrPermission].
var (
	ErrNoDataDir = errors.New("the agent's data_dir is not known")
	ErrInUse     = errors.New("a running agent has locked the Raft store")
	// ErrUnknownFormat is for a store that may be sound, but is older or newer than this package.
	ErrUnknownFormat = errors.New("the Raft store has a format that this version can't read")
)

// DamagedError is about a file that can be read, but not decoded.
type DamagedError struct {
	Path string
	Err  error
}

func (e *DamagedError) Error() string { return fmt.Sprintf("%s is damaged: %v", e.Path, e.Err) }

func (e *DamagedError) Unwrap() error { return e.Err }

var errNotRegular = errors.New("it is not a regular file")

// openRegular opens a file for reading with [os.OpenFile] or [os.Root.OpenFile].
func openRegular(open func(string, int, fs.FileMode) (*os.File, error), name string) (*os.File, fs.FileInfo, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // or a FIFO would wait for a writer
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &DamagedError{Path: file.Name(), Err: errNotRegular}
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func exists(path string) (bool, error) {
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
