package checks

import (
	"net/netip"
	"testing"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// healthyClient is the examination of a client of s1, with its probes already made.
func healthyClient() *examination {
	s1, self := server(1, bootstrap), cluster.Self{Member: server(4, client)}
	self.LAN.Advertise = self.Addr
	pool := &probedPool{
		cluster: Cluster{
			Members: []cluster.Member{s1, self.Member}, Agent: self.Name,
			Status: raft(1, 1), Answers: []cluster.ServerAnswer{says(1, raft(1, 1))},
		},
	}
	return &examination{identity: identity{self: self, keysAreOwn: true}, probed: func() *probedPool { return pool }}
}

// These are the cases that real agents on one host can't be made to show.

func TestANATThatDoesNotTurnPacketsBack(t *testing.T) {
	probe := &inboundProbe{witness: new(server(1)), ownPortCause: "no answer"}
	want(t, healthyClient().reachableBy(probe, false, false), "", "reachable skipped")
}

func TestPingsThatWereCutShort(t *testing.T) {
	reaches := []cluster.Reach{{Member: server(1), TCP: cluster.EchoHeard}}
	want(t, gossipReaches(reaches, ""), "", "gossip udp skipped")
}

func TestAMemberThatHasYetToGetTheNewKey(t *testing.T) {
	looks := &targetLooks{given: true, looks: []cluster.Look{{
		Addr: server(1).Addr, Outcome: cluster.LookOtherKey, Failure: report.Fail(report.CodeWrongGossipKey, "another key"),
	}}}
	want(t, healthyClient().judgeTargets(looks, ruleVerdict{}, Result{}, Result{}), "", "targets skipped")
}

func TestTheCatalogStandsInForAWitness(t *testing.T) {
	e := healthyClient()
	listedBy := func(id string, ip netip.Addr, alive bool) Result {
		node := &cluster.CatalogNode{Found: true, Admitted: true, ID: id, IP: ip, Alive: alive}
		return e.listedBy(&witnessView{}, &catalogView{node: node})
	}
	want(t, listedBy(e.self.ID, e.self.Addr.Addr(), true), "", "listed passed")
	want(t, listedBy(e.self.ID, e.self.Addr.Addr(), false), "not_listed:error", "lists it as failed")
	want(t, listedBy("other", netip.MustParseAddr("10.0.0.9"), true), "name_conflict:error", "10.0.0.9")
}

func TestTheCAEndsFirst(t *testing.T) {
	now, answer := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), says(1, raft(1, 1))
	answer.Chain = []cluster.Certificate{
		{NotAfter: now.Add(90 * day)}, {Name: "root", Authority: true, NotAfter: now.Add(5 * day)},
	}
	want(t, certificates([]cluster.ServerAnswer{answer}, now), "certificate_expiring:warning",
		`the CA "root" expires in 5 days`)
}
