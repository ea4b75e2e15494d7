package datadir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/internal/textfile"
	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Where Serf keeps each pool's members, within the data directory.
var (
	snapshotFile    = filepath.Join("serf", "local.snapshot")
	wanSnapshotFile = filepath.Join("serf", "remote.snapshot")
)

// maxSnapshotBytes is over twice what Serf lets the file reach in a pool of 100,000.
const maxSnapshotBytes = 64 << 20

// ReadSnapshot gives the other members that the agent with that name tries at its start, each with
// a Name and an Addr. A snapshot that is missing has none.
func ReadSnapshot(ctx context.Context, dataDir, name string, rejoinAfterLeave bool) ([]cluster.Member, error) {
	if dataDir == "" {
		return nil, ErrNoDataDir
	}
	file, err := textfile.Read(ctx, filepath.Join(dataDir, snapshotFile), maxSnapshotBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dataDir, snapshotFile), err)
	}
	return replay(file.Text, name, rejoinAfterLeave), nil
}

// replay reads the lines as Serf does at its start. Like Serf, it passes over those that it can't read.
func replay(text, ownName string, rejoinAfterLeave bool) []cluster.Member {
	alive := map[string]cluster.Member{}
	for line := range strings.Lines(text) {
		if !strings.HasSuffix(line, "\n") {
			break // torn by a power cut
		}
		line = strings.TrimSpace(line)
		if member, found := parseAlive(line); found {
			alive[member.Name] = member
		} else if name, found := strings.CutPrefix(line, "not-alive: "); found {
			delete(alive, name)
		} else if line == "leave" && !rejoinAfterLeave {
			clear(alive)
		}
	}
	delete(alive, ownName)
	return slices.SortedFunc(maps.Values(alive), func(a, b cluster.Member) int {
		return cmp.Or(a.Addr.Compare(b.Addr), cmp.Compare(a.Name, b.Name))
	})
}

func parseAlive(line string) (member cluster.Member, found bool) {
	rest, found := strings.CutPrefix(line, "alive: ")
	space := strings.LastIndexByte(rest, ' ')
	addr, err := netip.ParseAddrPort(rest[space+1:])
	if !found || space < 0 || err != nil {
		return member, false
	}
	return cluster.Member{Name: rest[:space], Addr: addr}, true
}
