package agent

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/consul-join/consul-join/internal/uninterruptible"
)

// Disk is the space that the agent's user has left on one file system.
type Disk struct {
	Path                  string
	FreeBytes, TotalBytes uint64
	// TotalFiles is zero where the file system has no limit to them.
	FreeFiles, TotalFiles uint64
}

// Full reports whether a write can fail for want of space. That starts before the last block is gone.
func (d Disk) Full() bool {
	return d.FreeBytes <= min(d.TotalBytes/100, 1<<20) || d.TotalFiles > 0 && d.FreeFiles == 0
}

// NearlyFull reports whether less than a twentieth is left, unless that is still plenty.
func (d Disk) NearlyFull() bool {
	return d.FreeBytes < min(d.TotalBytes/20, 1<<30) || d.isShortOfFiles()
}

func (d Disk) isShortOfFiles() bool { return d.FreeFiles < min(d.TotalFiles/20, 1000) }

// String says what is left.
func (d Disk) String() string {
	if d.isShortOfFiles() {
		return fmt.Sprintf("%d of %d inodes free", d.FreeFiles, d.TotalFiles)
	}
	if d.TotalBytes < 1<<20 {
		return fmt.Sprintf("%d of %d KiB free", d.FreeBytes>>10, d.TotalBytes>>10)
	}
	return fmt.Sprintf("%d of %d MiB free", d.FreeBytes>>20, d.TotalBytes>>20)
}

// Disks gives that of the data directory, and that of raft/ in it if it is another.
// There are none where that can't be told, as on other systems than Linux.
func (p *Profile) Disks(ctx context.Context) []Disk {
	if p.found == nil || !filepath.IsAbs(p.DataDir) {
		return nil
	}
	// A disk can hang.
	disks, _ := uninterruptible.Do(ctx, "disks of "+p.DataDir, func() ([]Disk, error) { return p.disksAt(p.DataDir), nil })
	return disks
}

// disksAt takes the data directory or, before that is made, the nearest one above it.
func (p *Profile) disksAt(dir string) (disks []Disk) {
	var devices []uint64
	for _, path := range []string{dir, filepath.Join(p.DataDir, "raft")} {
		disk, device, known := diskAt(path, p.user())
		if known && !slices.Contains(devices, device) {
			disks, devices = append(disks, disk), append(devices, device)
		}
	}
	return disks
}
