package diagnose

import (
	"net/netip"
	"testing"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// working is a client of one server, with nothing wrong.
func working() *Agent {
	s1, self := server(1, bootstrap), cluster.Self{Member: server(4, client)}
	self.LAN.Advertise = self.Addr
	return &Agent{
		Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Self: self,
		Pool:     Pool{Members: []cluster.Member{s1, self.Member}, Agent: self.Name, Status: raft(1, 1), Answers: []cluster.ServerAnswer{says(1, raft(1, 1))}},
		Reach:    []cluster.Reach{{Member: s1, TCP: cluster.EchoHeard, Small: cluster.EchoHeard, Full: cluster.EchoHeard}},
		Standing: Standing{Witness: &s1, Entry: new(self.Member), Inbound: cluster.EchoHeard},
		Catalog:  Catalog{Node: &cluster.CatalogNode{Found: true, ID: self.ID, IP: self.Addr.Addr(), Admitted: true, Alive: true}, Services: &cluster.Services{}},
		Targets:  Targets{WhyNot: "none was given"},
	}
}

// These are the cases that real agents on one host can't be made to show.
func TestExamine(t *testing.T) {
	wrongKey := []cluster.Look{{
		Addr: server(1).Addr, Outcome: cluster.LookOtherKey,
		Failure: report.Fail(report.CodeWrongGossipKey, "another key"),
	}}
	for name, c := range map[string]struct {
		change         func(*Agent)
		findings, word string
	}{
		"nothing wrong": {func(*Agent) {}, "", "reachable passed"},
		"a NAT that does not turn packets back": {func(a *Agent) {
			a.Standing.OwnPortCause, a.Standing.Inbound = "no answer", cluster.EchoUntried
		}, "", "reachable skipped"},
		"probes that were cut short": {func(a *Agent) {
			a.Reach[0].Small, a.Reach[0].Full = cluster.EchoUntried, cluster.EchoUntried
		}, "", "gossip udp skipped"},
		"a member that has yet to get the new key": {func(a *Agent) {
			a.Targets = Targets{Given: true, KeysAreOwn: true, Looks: wrongKey}
		}, "", "targets skipped"},
		"without a key, the catalog has it failed": {func(a *Agent) {
			a.Standing, a.Catalog.Node.Alive = Standing{}, false
		}, "not_listed:error", "has it as failed"},
		"without a key, the catalog has a twin": {func(a *Agent) {
			a.Standing, a.Catalog.Node.ID, a.Catalog.Node.IP = Standing{}, "other", netip.MustParseAddr("10.0.0.9")
		}, "name_conflict:error", "10.0.0.9"},
		"the CA ends first": {func(a *Agent) {
			a.Pool.Answers[0].Chain = []cluster.Certificate{{NotAfter: a.Now.Add(90 * day)}, {Name: "root", Authority: true, NotAfter: a.Now.Add(5 * day)}}
		}, "certificate_expiring:warning", `the CA "root" ends in 5 days`},
	} {
		t.Run(name, func(t *testing.T) {
			a := working()
			c.change(a)
			want(t, Examine(a), c.findings, c.word)
		})
	}
}
