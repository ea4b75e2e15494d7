package diagnose

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

func TestWhenRecoveryIsOffered(t *testing.T) {
	at := func(n int) netip.AddrPort { return netip.MustParseAddrPort(fmt.Sprintf("192.0.2.%d:8300", n)) }
	server := func(n int, log cluster.LogEnd, peers ...int) LogReading {
		r := LogReading{Server: cluster.Member{
			Name: fmt.Sprint("s", n), ID: fmt.Sprint("id", n), Addr: at(n),
			Status: cluster.StatusAlive, Role: report.RoleServer,
		}}
		for _, peer := range peers {
			r.Peers = append(r.Peers, at(peer))
		}
		r.Log = log
		return r
	}
	older := cluster.LogEnd{Term: 2, Index: 90}
	for name, tc := range map[string]struct {
		change func(r *Recovery)
		peers  []string // their IDs, and a ! after one that does not vote
		says   string
	}{
		"a later term beats a longer log": {func(*Recovery) {}, []string{"id1", "id2"}, "s2 has the most recent log"},
		"an empty server": {
			func(r *Recovery) { r.Alive = append(r.Alive, server(6, cluster.LogEnd{})) }, []string{"id1", "id2"}, "",
		},
		"an empty server at a missing one's address": {
			func(r *Recovery) { r.Missing[0] = server(3, cluster.LogEnd{}) }, []string{"id1", "id2"}, "",
		},
		"a read replica": {func(r *Recovery) { r.Alive[0].Server.ReadReplica = true }, []string{"id1!", "id2"}, ""},
		"another list of peers, where the agent's own log has the node ID": {func(r *Recovery) {
			r.Alive[0].PeerIDs, r.Alive[1].Peers = []string{"id1", "id2", "id3", "id4", "id5"}, r.Alive[1].Peers[:4]
		}, []string{"id1", "id2"}, ""},
		"an older log on a server that the agent's own log lacks": {func(r *Recovery) {
			r.Alive[0].PeerIDs = []string{"id1", "id2", "id3", "id4", "id5"}
			r.Alive = append(r.Alive, server(6, older, 6, 7, 8))
		}, []string{"id1", "id2"}, "not shown to be this cluster's: s6"},

		"a later log on such a server": {func(r *Recovery) {
			r.Alive[0].PeerIDs = []string{"id1", "id2", "id3", "id4", "id5"}
			r.Alive = append(r.Alive, server(6, cluster.LogEnd{Term: 4}, 6, 7, 8))
		}, nil, "not shown to hold the same"},
		"a stranger's log":   {func(r *Recovery) { r.Alive[1] = server(2, older, 2, 7, 8) }, nil, "not shown to hold"},
		"an unreadable log":  {func(r *Recovery) { r.Alive[1].Problem = "TLS failed" }, nil, "s2 can't be read: TLS failed"},
		"no log at all":      {func(r *Recovery) { r.Alive = []LogReading{server(6, cluster.LogEnd{})} }, nil, "snapshot"},
		"a leader after all": {func(r *Recovery) { r.Alive[0].Leader = at(3) }, nil, "still has the leader"},
		"a silent server":    {func(r *Recovery) { r.Missing[0].Refused = false }, nil, "s2 (id id2, address 192.0.2.2:"},
		"a running server":   {func(r *Recovery) { r.Missing[0] = server(3, older, 3, 4, 5) }, nil, "answers at 192.0.2.3"},
		"a second pool":      {func(r *Recovery) { r.Pools = 2 }, nil, "2 pools"},
	} {
		t.Run(name, func(t *testing.T) {
			r := &Recovery{Pools: 1, Alive: []LogReading{
				server(1, older, 1, 2, 3, 4, 5), server(2, cluster.LogEnd{Term: 3, Index: 80}, 1, 2, 3, 4, 5),
			}}
			for _, missing := range r.Unaccounted(nil, nil) {
				r.Missing = append(r.Missing, LogReading{Server: missing, Problem: "connection refused", Refused: true})
			}
			tc.change(r)
			var f report.Finding
			r.Advise(&f)
			var got []string
			for _, peer := range f.PeersJSON {
				got = append(got, peer.ID+map[bool]string{true: "!"}[peer.NonVoter])
			}
			if !slices.Equal(got, tc.peers) || !strings.Contains(f.Fix, tc.says) {
				t.Errorf("want %v and %q, got %v and %q", tc.peers, tc.says, got, f.Fix)
			}
		})
	}
}
