package datadir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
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

// ReadSnapshot reads the LAN snapshot of the agent with that name. One that is missing is empty.
func ReadSnapshot(ctx context.Context, dataDir, name string, rejoinAfterLeave bool) (cluster.Snapshot, error) {
	if dataDir == "" {
		return cluster.Snapshot{}, ErrNoDataDir
	}
	file, err := textfile.Read(ctx, filepath.Join(dataDir, snapshotFile), maxSnapshotBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cluster.Snapshot{}, fmt.Errorf("%s: %w", filepath.Join(dataDir, snapshotFile), err)
	}
	return replay(file.Text, name, rejoinAfterLeave), nil
}

// replay reads the lines as Serf does at its start. Like Serf, it passes over those that it can't read.
func replay(text, ownName string, rejoinAfterLeave bool) cluster.Snapshot {
	alive, past := map[string]netip.AddrPort{}, map[string]bool{}
	var founder string
	for line := range strings.Lines(text) {
		if !strings.HasSuffix(line, "\n") {
			break // torn by a power cut
		}
		line = strings.TrimSpace(line)
		if member, found := parseAlive(line); found {
			if len(past) == 0 {
				founder = member.Name
			}
			alive[member.Name], past[member.Name] = member.Addr, true
		} else if name, found := strings.CutPrefix(line, "not-alive: "); found {
			delete(alive, name)
			past[name] = true
		} else if line == "leave" && !rejoinAfterLeave {
			// An agent that had lost all the others is an orphan still, after a restart of its service.
			if delete(alive, ownName); len(alive) > 0 {
				clear(past)
			}
			clear(alive)
		}
	}
	delete(alive, ownName)
	delete(past, ownName)
	if len(past) == 1 {
		delete(past, founder) // the agent itself under an earlier name, as when its image was built
	}
	snapshot := cluster.Snapshot{Past: past}
	for name, addr := range alive {
		snapshot.Dials = append(snapshot.Dials, cluster.Member{Name: name, Addr: addr})
	}
	slices.SortFunc(snapshot.Dials, func(a, b cluster.Member) int { return a.Addr.Compare(b.Addr) })
	return snapshot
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
