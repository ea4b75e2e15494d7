package agent

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/consul-join/consul-join/internal/account"
)

// canActAs reports whether this process can have just that user's rights.
func canActAs(user account.Account) bool { return os.Geteuid() == 0 || os.Geteuid() == user.UID }

// asUser gives work the user's rights to files, on a thread that ends with it. It does nothing where it can't.
func asUser(user account.Account, work func()) {
	if !canActAs(user) {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if user.UID != os.Geteuid() {
			runtime.LockOSThread()
			groups := make([]int, len(user.Groups))
			for i, group := range user.Groups {
				groups[i] = int(group)
			}
			if unix.Setgroups(groups) != nil || unix.Setfsgid(user.GID) != nil || unix.Setfsuid(user.UID) != nil {
				return
			}
		}
		work()
	}()
	<-done
}

// access gives nil where it can't be told.
func access(user account.Account, path string, write bool) (err error) {
	mode := uint32(unix.R_OK)
	if write {
		mode |= unix.W_OK
	}
	asUser(user, func() { err = unix.Faccessat(unix.AT_FDCWD, path, mode, unix.AT_EACCESS) })
	return err
}

func runAs(cmd *exec.Cmd, user account.Account) bool {
	if user.UID != os.Geteuid() {
		cmd.SysProcAttr = user.Attributes()
	}
	return canActAs(user)
}

func diskAt(path string, user account.Account) (disk Disk, device uint64, known bool) {
	var system unix.Statfs_t
	var dir unix.Stat_t
	if unix.Statfs(path, &system) != nil || unix.Stat(path, &dir) != nil || system.Blocks == 0 {
		return Disk{}, 0, false
	}
	free, block := system.Bavail, uint64(system.Bsize) //nolint:gosec // a size
	if user.UID == 0 {
		free = system.Bfree // with the blocks that are kept for root
	}
	disk = Disk{
		Path: path, FreeBytes: free * block, TotalBytes: system.Blocks * block,
		FreeFiles: system.Ffree, TotalFiles: system.Files,
	}
	return disk, uint64(dir.Dev), true //nolint:unconvert // it has 32 bits on some machines
}

// changedSinceStart reports whether the running agent's configuration or binary has changed on disk.
func (p *Profile) changedSinceStart() bool {
	const tick = 10 * time.Millisecond
	// The agent reads no file in its first ticks, which makes up for their rounding.
	started := time.Now().Add(-time.Duration(now()-p.process.born)*tick + 2*tick) //nolint:gosec // an uptime
	return slices.ContainsFunc(slices.Concat(p.Paths, p.config.Files, []string{p.Binary}), func(path string) bool {
		var stat unix.Stat_t
		return unix.Stat(path, &stat) == nil && time.Unix(stat.Ctim.Unix()).After(started)
	})
}

func listening() (sockets []openPort) {
	const listen, unconnected = 10, 7
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	tcp, _ := proc.NetTCP()   //nolint:staticcheck // slow on a busy host, but read only for a stopped agent
	tcp6, _ := proc.NetTCP6() //nolint:staticcheck // the same
	udp, _ := proc.NetUDP()
	udp6, _ := proc.NetUDP6()
	for i, line := range slices.Concat(tcp, tcp6, procfs.NetTCP(udp), procfs.NetTCP(udp6)) {
		ip, _ := netip.AddrFromSlice(line.LocalAddr)
		if isUDP := i >= len(tcp)+len(tcp6); line.St == listen || isUDP && line.St == unconnected {
			//nolint:gosec // a port
			sockets = append(sockets, openPort{netip.AddrPortFrom(ip.Unmap(), uint16(line.LocalPort)), isUDP, line.Inode})
		}
	}
	return sockets
}

func holder(s openPort) (pid int, name string) {
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		if files, _ := process.FileDescriptorTargets(); slices.Contains(files, fmt.Sprintf("socket:[%d]", s.inode)) {
			name, _ = process.Comm()
			return process.PID, name
		}
	}
	return 0, ""
}

// OpenFiles gives how many files the running agent has open, and how many it may. The limit is zero if not known.
func (p *Profile) OpenFiles() (used, limit uint64) {
	proc, err := open(p.PID)
	if p.Source != Process || err != nil {
		return 0, 0
	}
	count, err := proc.FileDescriptorsLen()
	if err != nil {
		return 0, 0
	}
	limits, _ := proc.Limits()
	return uint64(count), limits.OpenFiles //nolint:gosec // a count
}
