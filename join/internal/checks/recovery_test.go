package checks

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

func TestWhenRecoveryIsOffered(t *testing.T) {
	at := func(n int) netip.AddrPort { return netip.MustParseAddrPort(fmt.Sprintf("192.0.2.%d:8300", n)) }
	server := func(n int, log cluster.LogEnd, peers ...int) logReading {
		r := logReading{Server: cluster.Member{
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
	empty, ids := server(6, cluster.LogEnd{}), []string{"id1", "id2", "id3", "id4", "id5"}
	for name, tc := range map[string]struct {
		change func(r *recovery)
		peers  string // their IDs, and a ! after one that does not vote
		says   string
	}{
		"a later term beats a longer log": {func(*recovery) {}, "id1! id2", "s2 has the most recent log"},
		"equal logs":                      {func(r *recovery) { r.Alive[0].Log = r.Alive[1].Log }, "id1 id2", ""},
		"an empty server": {
			func(r *recovery) { r.Alive = append(r.Alive, empty) }, "id1! id2", "",
		},
		"an empty server at a missing one's address": {func(r *recovery) { r.Missing[0] = empty }, "id1! id2", ""},
		"an empty server in another pool": {
			func(r *recovery) { r.Elsewhere = []logReading{empty} }, "id1! id2", "",
		},
		"a read replica": {
			func(r *recovery) { r.Alive[0].Log, r.Alive[0].Server.ReadReplica = r.Alive[1].Log, true }, "id1! id2", "",
		},
		"another list of peers, where the agent's own log has the node ID": {func(r *recovery) {
			r.Alive[0].PeerIDs, r.Alive[1].Peers = ids, r.Alive[1].Peers[:4]
		}, "id1! id2", ""},
		"an older log on a server that the agent's own log lacks": {func(r *recovery) {
			r.Alive = append(r.Alive, server(6, older, 6, 7, 8))
			r.Alive[0].PeerIDs = ids
		}, "id1! id2", "may be another cluster's: s6"},
		"a lone survivor with only a snapshot": {
			func(r *recovery) { r.Alive = []logReading{server(1, cluster.LogEnd{}, 1, 2, 3)} }, "id1", "",
		},
		"a silent server and target that are gone": {func(r *recovery) {
			r.Missing[0].Contact, r.Gone = contactSilent, []string{"192.0.2.3"}
			r.Unread = []unreadTarget{{IP: at(3).Addr(), Contact: contactSilent}}
		}, "id1! id2", ""},
		"a silent target, with every missing server gone": {func(r *recovery) {
			r.Missing[0].Server.Name, r.Missing[1].Server.ID = "s3", "id4"
			r.Unread, r.Gone = []unreadTarget{{Contact: contactSilent}}, []string{"S3", "id4", "192.0.2.5:8300"}
		}, "id1! id2", ""},

		"a later log on a server that the agent's own log lacks": {func(r *recovery) {
			r.Alive = append(r.Alive, server(6, cluster.LogEnd{Term: 4}, 6, 7, 8))
			r.Alive[0].PeerIDs = ids
		}, "", "logs of different clusters"},
		"a stranger's log": {
			func(r *recovery) { r.Alive[1] = server(2, older, 2, 7, 8) }, "", "logs of different clusters",
		},
		"an unreadable log":  {func(r *recovery) { r.Alive[1].Contact = contactUnreadable }, "", "s2 can't be read"},
		"only a snapshot":    {func(r *recovery) { r.Alive[0].Log = cluster.LogEnd{} }, "", "s1 has all its data in a"},
		"a replica is ahead": {func(r *recovery) { r.Alive[1].Server.ReadReplica = true }, "", "without read_replica"},
		"no log at all":      {func(r *recovery) { r.Alive = []logReading{empty} }, "", "restore a snapshot"},
		"a leader after all": {func(r *recovery) { r.Alive[0].Leader = at(3) }, "", "has the leader 192.0.2.3"},
		"no time":            {func(r *recovery) { r.OutOfTime = true }, "", "time ran out"},
		"a silent server": {
			func(r *recovery) { r.Missing[0].Contact = contactSilent }, "", "doctor --gone 192.0.2.3:8300 ",
		},
		"a running server": {func(r *recovery) { r.Missing[0] = server(3, older, 3, 4, 5) }, "", "answers at 192.0.2.3"},
		"a log in another pool": {
			func(r *recovery) { r.Elsewhere = []logReading{server(7, older, 3, 4, 5)} }, "", "consul-join ensure",
		},
		"an unread server in another pool": {
			func(r *recovery) { r.Elsewhere = []logReading{{Server: empty.Server, Contact: contactSilent}} },
			"", "s6 can't be read",
		},
		"a silent target, where a server may have moved": {
			func(r *recovery) { r.Unread = []unreadTarget{{Name: "t", Contact: contactSilent}} }, "", "from the target t",
		},
		"an unreadable target, with every missing server gone": {func(r *recovery) {
			r.Unread, r.Gone = []unreadTarget{{Contact: contactUnreadable}}, []string{"192.0.2.3", "192.0.2.4", "192.0.2.5"}
		}, "", "members can't be read"},
		"one of two silent servers is gone": {func(r *recovery) {
			r.Missing[0].Contact, r.Missing[1].Contact, r.Gone = contactSilent, contactSilent, []string{"192.0.2.3"}
		}, "", "no answer from 192.0.2.4"},
		"a mistyped name": {
			func(r *recovery) { r.Missing[0].Contact, r.Gone = contactSilent, []string{"s33"} }, "", `known here as "s33"`,
		},
		"a name that a shell would run": {func(r *recovery) {
			r.Missing[0].Contact, r.Missing[0].Server.Name = contactSilent, "s$(reboot)3"
		}, "", "doctor --gone 192.0.2.3:8300 "},
		"a survivor is called gone": {func(r *recovery) { r.Gone = []string{"s2"} }, "", "s2 answers at"},
		"a server that is called gone fails TLS": {
			func(r *recovery) { r.Missing[0].Contact, r.Gone = contactUnreadable, []string{"192.0.2.3"} }, "", "can't be read",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := &recovery{Alive: []logReading{
				server(1, older, 1, 2, 3, 4, 5), server(2, cluster.LogEnd{Term: 3, Index: 80}, 1, 2, 3, 4, 5),
			}}
			for _, missing := range unaccounted(r.Alive, nil, nil) {
				r.Missing = append(r.Missing, logReading{Server: missing, Contact: contactRefused})
			}
			tc.change(r)
			var f report.Finding
			r.Advise(&f)
			var got []string
			for _, peer := range f.PeersJSON {
				got = append(got, peer.ID+map[bool]string{true: "!"}[peer.NonVoter])
			}
			advice := fmt.Sprint(f.Fix, f.Steps)
			if strings.Join(got, " ") != tc.peers || !strings.Contains(advice, tc.says) {
				t.Errorf("want %v and %q, got %v and %q", tc.peers, tc.says, got, advice)
			}
		})
	}
}
