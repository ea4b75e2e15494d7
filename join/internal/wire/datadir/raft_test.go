package datadir

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/testutil/consultest"
)

var writeFixtures = flag.Bool("write-fixtures", false, "save the stores that the real agents write in testdata")

// Each store here, a fixture too, is that of a leader with one non-voter and one former peer.
const (
	leaderID   = "11111111-1111-4111-8111-111111111111"
	nonVoterID = "22222222-2222-4222-8222-222222222222"
	formerID   = "33333333-3333-4333-8333-333333333333"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// checksums has one for each file below dir.
func checksums(t *testing.T, dir string) map[string][32]byte {
	t.Helper()
	sums := map[string][32]byte{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			sums[path] = sha256.Sum256(contents(t, path))
		}
		return err
	}))
	return sums
}

func contents(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func wantPeers(t *testing.T, dataDir string, want ...cluster.RaftPeer) {
	t.Helper()
	before := checksums(t, dataDir)
	got, err := ReadRaftConfiguration(t.Context(), dataDir)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
	if !maps.Equal(before, checksums(t, dataDir)) {
		t.Error("reading has changed the data directory")
	}
}

func waitForPeers(t *testing.T, leader *consultest.TestAgent, n int) {
	t.Helper()
	check(t, consultest.Poll(t.Context(), func() error {
		raft, err := leader.API().Operator().RaftGetConfiguration(nil)
		if err == nil && len(raft.Servers) != n {
			err = fmt.Errorf("it has %d peers, and not %d", len(raft.Servers), n)
		}
		return err
	}))
}

// writeMegabytes fills more than two of the WAL's smallest segments.
func writeMegabytes(t *testing.T, leader *consultest.TestAgent) {
	t.Helper()
	for i := range 6 {
		_, err := leader.API().KV().Put(&api.KVPair{Key: fmt.Sprint(i), Value: make([]byte, 400<<10)}, nil)
		check(t, err)
	}
	// A WAL that is killed between a full segment and the next takes no more writes, in Consul 1.16.
	consultest.PutData(t, leader, "in a segment with room")
}

func TestTheStoreOfARealServer(t *testing.T) {
	t.Parallel()
	t.Run("bolt", func(t *testing.T) { testRealStore(t, "bolt", "") })
	t.Run("wal", func(t *testing.T) {
		consultest.NeedVersion(t, 1, 15)
		testRealStore(t, "wal", "raft_logstore { backend = \"wal\"\n wal { segment_size_mb = 1 } }\n")
	})
}

func testRealStore(t *testing.T, fixture, settings string) {
	t.Parallel()
	settings += "connect { enabled = false }\nautopilot { server_stabilization_time = \"1h\" }\n"
	leader := consultest.New(t, consultest.Config{NodeID: leaderID, BootstrapExpect: 1, Extra: settings})
	nonVoter := consultest.New(t, consultest.Config{NodeID: nonVoterID, Server: true, Extra: settings})
	former := consultest.New(t, consultest.Config{NodeID: formerID, Server: true, Extra: settings})
	dir := leader.DataDir()
	leader.WaitLeader()
	nonVoter.Join(leader)
	former.Join(leader)
	waitForPeers(t, leader, 3)
	writeMegabytes(t, leader)

	t.Log("a running server is left alone")
	if _, err := ReadRaftConfiguration(t.Context(), dir); !errors.Is(err, ErrInUse) {
		t.Errorf("reading: got %v", err)
	}
	if err := ForgetMembers(t.Context(), dir, "dc1", []string{former.Name()}); !errors.Is(err, ErrInUse) {
		t.Errorf("forgetting: got %v", err)
	}

	t.Log("a former peer is still in the log")
	former.Kill()
	check(t, consultest.Poll(t.Context(), func() error { return leader.API().Agent().ForceLeave(former.Name()) }))
	waitForPeers(t, leader, 2)
	writeMegabytes(t, leader)
	leader.Kill()
	want := []cluster.RaftPeer{
		{ID: leaderID, Addr: leader.RPCAddr(), Voter: true}, {ID: nonVoterID, Addr: nonVoter.RPCAddr()},
	}
	wantPeers(t, dir, want...)
	if *writeFixtures {
		saveFixture(t, fixture, dir)
	}

	t.Log("peers.json is what the next start uses")
	alone := cluster.RaftPeer{ID: leaderID, Addr: leader.RPCAddr(), Voter: true}
	recovery := fmt.Appendf(nil, `[{"id": %q, "address": %q}]`, alone.ID, alone.Addr)
	check(t, os.WriteFile(filepath.Join(dir, "raft", "peers.json"), recovery, 0o600))
	wantPeers(t, dir, alone)

	t.Log("the recovery leaves the configuration in a snapshot, and none in the log")
	nonVoter.Kill()
	leader.ForgetMembers()
	leader.Start()
	leader.WaitLeader()
	writeMegabytes(t, leader)
	leader.Kill()
	wantPeers(t, dir, alone)

	t.Log("an entry after the snapshot wins")
	leader.Start()
	leader.WaitLeader()
	nonVoter.Wipe()
	nonVoter.Start()
	nonVoter.Join(leader)
	waitForPeers(t, leader, 2)
	consultest.PutData(t, leader, "after the configuration")
	leader.Kill()
	wantPeers(t, dir, want...)
}

func saveFixture(t *testing.T, name, dataDir string) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	raftDir := filepath.Join(dataDir, "raft")
	check(t, os.Truncate(filepath.Join(raftDir, "peers.info"), 0)) // only its presence counts
	check(t, archive.AddFS(os.DirFS(raftDir)))
	check(t, archive.Close())
	check(t, os.WriteFile(filepath.Join("testdata", name+".zip"), packed.Bytes(), 0o600))
}
