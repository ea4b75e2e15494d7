//go:build !linux

package agent

import (
	"os"
	"os/exec"

	"github.com/consul-join/consul-join/internal/account"
)

// Only Linux tells of another user's rights, a full disk and the ports in use.

func asUser(user account.Account, work func()) {
	if user.UID == os.Geteuid() {
		work()
	}
}

func access(account.Account, string, bool) error { return nil }

func runAs(_ *exec.Cmd, user account.Account) bool { return user.UID == os.Geteuid() }

func diskAt(string, account.Account) (disk Disk, device uint64, known bool) { return Disk{}, 0, false }

func listening() []openPort { return nil }

func holder(openPort) (pid int, name string) { return 0, "" }

func (*Profile) changedSinceStart() bool { return true }

// OpenFiles gives how many files the running agent has open, and how many it may. Only Linux tells.
func (p *Profile) OpenFiles() (used, limit uint64) { return 0, 0 }
