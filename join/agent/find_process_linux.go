package agent

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/consul-join/consul-join/internal/account"
	"github.com/consul-join/consul-join/internal/supervisor"
	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
)

// processes gives those that look like an agent. If quick, it leaves out what is plainly none.
func processes(quick bool) iter.Seq[process] {
	return func(yield func(process) bool) {
		self := os.Getpid()
		for pid := range pids() {
			if pid == self {
				continue
			}
			working := works(pid)
			if !working && quick {
				continue
			}
			p, is := readProcess(pid)
			if is && !working {
				p.doubt = "it is not a running Consul"
			}
			if is && !yield(p) {
				return
			}
		}
	}
}

// pids gives those of consul.service first. It reads the rest as they are
// needed, since merely to list 10,000 takes longer than a whole check.
func pids() iter.Seq[int] {
	return func(yield func(int) bool) {
		inUnit, _ := os.ReadFile("/sys/fs/cgroup/system.slice/" + usualUnit + "/cgroup.procs")
		first := strings.Fields(string(inUnit))
		dir, err := os.Open(procfs.DefaultMountPoint)
		if err != nil {
			return
		}
		defer func() { _ = dir.Close() }()
		for names, later := first, false; err == nil; later = true {
			for _, name := range names {
				if name[0] < '1' || name[0] > '9' || later && slices.Contains(first, name) {
					continue
				}
				if pid, _ := strconv.Atoi(name); !yield(pid) {
					return
				}
			}
			names, err = dir.Readdirnames(256)
		}
	}
}

// works is true for a process that has used some CPU time and has threads, as
// Consul has long before its API opens. To open a file of each process would take ten times as long.
func works(pid int) bool {
	const scheduledTime, leastTime, leastThreads = 2, 5 * time.Millisecond, 3
	var used unix.Timespec
	clock := int32(^pid<<3 | scheduledTime) //nolint:gosec // as clock_getcpuclockid makes it
	if unix.ClockGettime(clock, &used) == nil && time.Duration(used.Nano()) < leastTime {
		return false
	}
	var tasks unix.Stat_t
	return unix.Stat(procPath(pid, "task"), &tasks) == nil && tasks.Nlink >= 2+leastThreads
}

var procFS = sync.OnceValues(procfs.NewDefaultFS)

func open(pid int) (procfs.Proc, error) {
	fs, err := procFS()
	if err != nil {
		return procfs.Proc{}, err
	}
	return fs.Proc(pid)
}

func procPath(pid int, name string) string {
	return procfs.DefaultMountPoint + "/" + strconv.Itoa(pid) + "/" + name
}

func readProcess(pid int) (p process, isAgent bool) {
	proc, err := open(pid)
	if err != nil {
		return p, false
	}
	// To read another's arguments can block, so its name comes first. The kernel cuts that short.
	if name, _ := proc.Comm(); !strings.Contains(name, "consu") {
		return p, false
	}
	argv, _ := proc.CmdLine()
	if consulconfig.AgentAt(argv) != 1 {
		return p, false
	}
	status, err := proc.NewStatus()
	if err != nil {
		return p, false
	}
	p = process{pid: pid, born: born(pid), argv: argv, gid: int(status.GIDs[1])} //nolint:gosec // an id has 32 bits
	for i, uid := range status.UIDs {
		p.uids[i] = int(uid) //nolint:gosec // the same
	}
	switch {
	case differ(procPath(pid, "net/dev"), procPath(os.Getpid(), "net/dev")):
		p.doubt = "it has a network of its own, as in a container"
	case differ(procPath(pid, "root"), "/"):
		p.doubt = "it has files of its own, as in a container"
	}
	return p, true
}

// differ is false where it can't tell.
func differ(one, other string) bool {
	a, errA := os.Stat(one)
	b, errB := os.Stat(other)
	return errA == nil && errB == nil && !os.SameFile(a, b)
}

func stat(pid int) (procfs.ProcStat, error) {
	proc, err := open(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return proc.Stat()
}

// born is zero for a process that has ended.
func born(pid int) uint64 {
	if s, err := stat(pid); err == nil && s.State != "Z" {
		return s.Starttime + 1
	}
	return 0
}

// now is on born's clock, which ticks 100 times a second.
func now() uint64 {
	var sinceBoot unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot)
	return uint64(time.Duration(sinceBoot.Nano()) / (10 * time.Millisecond)) //nolint:gosec // never negative
}

func (p process) runs() bool { return born(p.pid) == p.born }

func (p process) descendsFrom(ancestor int) bool {
	for pid := p.pid; pid > 1; {
		s, err := stat(pid)
		pid = s.PPID
		if err == nil && pid == ancestor {
			return true
		}
	}
	return false
}

// holds reports whether the process has the socket that listens at an endpoint.
func (p process) holds(at endpoint) (holds, known bool) {
	if at.inode == 0 {
		return false, false
	}
	if at.uid != p.uids[1] {
		return false, true
	}
	dir, err := os.Open(procPath(p.pid, "fd"))
	if err != nil {
		return false, false
	}
	defer func() { _ = dir.Close() }()
	socket := "socket:[" + strconv.FormatUint(at.inode, 10) + "]"
	fd, target := int(dir.Fd()), make([]byte, len(socket)+1)
	// A server has thousands, and its listeners are among the first.
	for names, _ := dir.Readdirnames(64); len(names) > 0; names, _ = dir.Readdirnames(64) {
		for _, name := range names {
			n, err := unix.Readlinkat(fd, name, target)
			if err == nil && string(target[:n]) == socket || os.IsPermission(err) {
				return err == nil, err == nil
			}
		}
	}
	return false, true
}

// agent leaves out, if quick, what only a diagnosis uses.
func (p process) agent(quick bool) *Profile {
	agent := fromCommandLine(Process, p.argv, p.workingDirectory(), getenvOf(nil))
	agent.PID, agent.Owner, agent.process = p.pid, &Owner{UID: p.uids[1], GID: p.gid}, p
	if !quick {
		agent.Unit, agent.Owner.Groups = unitOf(p.pid), p.groups()
	}
	return agent
}

// groups are the supplementary ones, which procfs does not parse.
func (p process) groups() []uint32 {
	status, _ := os.ReadFile(procPath(p.pid, "status"))
	_, rest, _ := strings.Cut(string(status), "\nGroups:")
	line, _, _ := strings.Cut(rest, "\n")
	return account.GroupIDs(strings.Fields(line))
}

// workingDirectory is closed to other users, to the watcher's sandbox, and in a container even to root.
func (p process) workingDirectory() string {
	if dir, err := os.Readlink(procPath(p.pid, "cwd")); err == nil {
		return dir
	}
	if unit := unitOf(p.pid); unit != "" {
		if service := readUnitFiles(unit); len(service.argv) > 0 {
			return service.workingDirectory()
		}
	}
	if dir, err := os.Readlink(procPath(1, "cwd")); err == nil && supervisor.CommandLine() != nil {
		return dir
	}
	return procPath(p.pid, "cwd") // a relative path then fails, and is not taken from another directory
}

// unitOf names the system service that a process is in, if any.
func unitOf(pid int) string {
	proc, err := open(pid)
	if err != nil {
		return ""
	}
	groups, _ := proc.Cgroups()
	for _, group := range groups {
		if path := strings.TrimSuffix(group.Path, "/.control"); strings.HasSuffix(path, ".service") {
			return filepath.Base(path)
		}
	}
	return ""
}
