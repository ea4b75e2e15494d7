//go:build unix

package servers

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
	"github.com/consul-join/consul-join/testutil/netns"
)

type peer struct {
	ID       string `json:"id"`
	Address  string `json:"address"`
	NonVoter bool   `json:"non_voter"`
}

func voter(a *agent) peer { return peer{ID: a.NodeID(), Address: a.RPCAddr().String()} }

func nonVoter(a *agent) peer {
	return peer{ID: a.NodeID(), Address: a.RPCAddr().String(), NonVoter: true}
}

type finding struct {
	Code, Message, Fix string
	Steps              []struct{ Text, Verbatim string }
	Peers              []peer `json:"peers_json"`
}

func (f finding) advice() string { return fmt.Sprint(f.Fix, f.Steps) }

// findings runs a command with its default timeout. It fails the test if other peers are proposed than these.
func findings(t *testing.T, c clitest.Command, peers ...peer) []finding {
	t.Helper()
	c.Args = append(slices.Clone(c.Args), "--json")
	result := c.Run(t)
	var report struct{ Findings []finding }
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("%v from %s", err, result)
	}
	for _, f := range report.Findings {
		isUnwanted := func(p peer) bool { return !slices.Contains(peers, p) }
		if f.Peers != nil && (len(f.Peers) != len(peers) || slices.ContainsFunc(f.Peers, isUnwanted)) {
			t.Fatalf("want the peers %v from %s", peers, result)
		}
	}
	return report.Findings
}

// quorumLost runs a command until it finds that, says this, and proposes these peers.
func quorumLost(t *testing.T, c clitest.Command, saying string, peers ...peer) {
	t.Helper()
	consultest.Eventually(t, func() error {
		found := findings(t, c, peers...)
		for _, f := range found {
			if f.Code == "quorum_lost" && len(f.Peers) == len(peers) && strings.Contains(f.advice(), saying) {
				if !strings.HasPrefix(f.Fix, "start the missing servers") {
					t.Errorf("want that advice first in %+v", f)
				}
				return nil
			}
		}
		return fmt.Errorf("want quorum_lost with %q and the peers %v, got %+v", saying, peers, found)
	})
}

func TestThePageRecovers(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	cfg := lockedDown(promoteSoon + keepTheDead)
	servers := newCluster(t, 5, cfg)
	leader, followers := roles(servers)
	recent, behind, rebuilt, dead := followers[0], followers[1], followers[2], followers[3]
	lift := cutRaft(t, behind, leader, recent, rebuilt, dead)
	consultest.PutData(t, leader, "latest")
	consultest.WantData(t, "latest", recent)

	// After a power cut, one survivor has a new address, and an empty server has a dead one's name.
	// At that one's address too, it could lend its vote, and bring the quorum back.
	for _, server := range servers {
		server.ForgetMembers()
	}
	lift()
	recent.Move()
	rebuilt.Wipe()
	rebuilt.Move()
	for _, server := range []*agent{behind, recent, rebuilt} {
		server.Start()
		server.Join(behind)
	}
	doctor, survey := command(behind.Agent, "doctor"), command(behind.Agent, "survey", behind.Target())
	for _, c := range []clitest.Command{doctor, survey} {
		quorumLost(t, c, recent.Name()+" has the most recent log", voter(recent), nonVoter(behind))
	}

	o, steps := newOperator(t), sectionOf(t, "recovering-a-quorum.md", "Recover with peers.json", 4)
	lift = netns.Drop(t, netns.OnTheWay, "ip daddr %s", dead.IP())
	quorumLost(t, doctor, "--gone "+dead.RPCAddr().String())
	o.fails(behind, steps[0], "")
	o.run(behind, strings.ReplaceAll(steps[0], "server3", dead.IP().String()))
	lift()
	rebuilt.Kill()
	dns := dnstest.New(t)
	dns.SetAddrs("consul.example.com", recent.IP(), behind.IP(), dead.IP())
	for _, step := range steps[1:] {
		for _, survivor := range []*agent{behind, recent} {
			o.run(survivor, step, "CONSUL_JOIN_DNS_SERVER="+dns.Addr().String())
		}
	}
	consultest.WantData(t, "latest", recent, behind)
	rebuilt.Start()
	rebuilt.Join(recent)
	wait(t, rebuilt, "--voters=3").WantCode(0)
	consultest.WantData(t, "latest", rebuilt)
}

// quick notices a failure in a second, and leaves dead servers in the Raft configuration.
func quick() config {
	return config{Extra: "ports { serf_wan = -1 }\nautopilot { " + promoteSoon + keepTheDead + " }"}
}

func TestPoweredOffServersAreNamedAsGoneAndOnlyTheMostRecentLogVotes(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	servers := consultest.NewCluster(t, 7, quick())
	leader, followers := roles(servers)
	recent, behind, off := followers[0], followers[1:3], append(slices.Clone(followers[3:]), leader)
	consultest.PutData(t, leader, "earlier")
	consultest.WantData(t, "earlier", servers...)
	var lifts []func()
	for _, server := range behind {
		lifts = append(lifts, cutRaft(t, server, append(slices.Clone(off), recent)...))
	}
	consultest.PutData(t, leader, "latest")
	consultest.WantData(t, "latest", recent)
	var gone []string
	for _, server := range off {
		server.Kill()
		gone = append(gone, "--gone", server.Name())
	}
	for _, server := range off {
		netns.Drop(t, netns.OnTheWay, "ip daddr %s", server.IP())
		netns.Drop(t, netns.OnTheWay, "ip saddr %s", server.IP()) // or the kernel still sends what a dead leader wrote
	}
	for _, lift := range lifts {
		lift()
	}
	behind[0].WaitAlive(3)

	doctor := func(args ...string) clitest.Command {
		return command(behind[0].Agent, slices.Concat([]string{"doctor"}, args, servers.Targets())...)
	}
	quorumLost(t, doctor(), "--gone "+leader.Name())
	quorumLost(t, doctor(gone[2:]...), "There is no answer from "+off[0].Name()+" (")
	quorumLost(t, doctor(append(gone, "--gone", recent.Name())...), recent.Name()+" answers at")
	peers := []peer{voter(recent), nonVoter(behind[0]), nonVoter(behind[1])}
	quorumLost(t, doctor(gone...), "raft/peers.json in the data directory", peers...)

	t.Log("those that are behind start first, and are a majority of the survivors")
	file, _ := json.Marshal(peers)
	survivors := consultest.TestCluster{behind[0], behind[1], recent}
	for _, server := range survivors {
		server.ForgetMembers()
		if err := os.WriteFile(filepath.Join(server.DataDir(), "raft", "peers.json"), file, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, server := range survivors {
		server.Start()
		server.Join(behind[0])
	}
	wait(t, recent, "--voters=3").WantCode(0)
	consultest.WantData(t, "latest", survivors...)
}

func TestNoRecoveryIsOfferedWithoutTheGossipKey(t *testing.T) {
	t.Parallel()
	cfg := quick()
	cfg.GossipKey = consultest.NewGossipKey()
	servers := consultest.NewCluster(t, 3, cfg)
	consultest.PutData(t, servers[0], "kept")
	consultest.WantData(t, "kept", servers...)
	survivor := servers[0]
	for _, server := range servers[1:] {
		server.Kill()
	}
	quorumLost(t, command(survivor.Agent, "doctor"), "raft/peers.json in the data directory", voter(survivor))

	if err := os.Remove(filepath.Join(survivor.DataDir(), "serf", "local.keyring")); err != nil {
		t.Fatal(err)
	}
	quorumLost(t, command(survivor.Agent, "doctor", "--find-config=false"), "can't be read without the gossip key")
}

func TestNoRecoveryIsOfferedWhileATargetLeadsToTheOtherServers(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	servers := consultest.NewCluster(t, 5, quick())
	consultest.PutData(t, servers[0], "kept")
	consultest.WantData(t, "kept", servers...)
	for _, server := range servers {
		server.ForgetMembers()
	}
	met, left := servers[:3], servers[3:]
	for _, group := range []consultest.TestCluster{met, left} {
		for _, server := range group {
			server.Move()
			server.Start()
			server.Join(group[0])
		}
	}
	// Consul 1.7's new leader removes a peer that has moved, to add it again, and so can lose its quorum at once.
	// The event clock shows that there was one.
	consultest.Eventually(t, func() error {
		self, err := met[0].API().Agent().Self()
		if err != nil {
			return err
		}
		if clock := self["Stats"]["serf_lan"].(map[string]any)["event_time"]; clock == "1" {
			return errors.New("the three servers have yet to elect a leader")
		}
		return nil
	})

	// The servers' addresses sort after these, and so after the few that doctor's other checks look at.
	many := servers.Targets()
	for i := range 20 {
		many = append(many, fmt.Sprintf("127.0.0.%d", i+2))
	}
	for _, targets := range [][]string{servers.Targets(), many} {
		found := findings(t, command(left[0].Agent, append([]string{"doctor"}, targets...)...))
		if !slices.ContainsFunc(found, func(f finding) bool { return strings.Contains(f.advice(), "ensure") }) {
			t.Errorf("want the advice to run ensure, got %+v", found)
		}
	}
	command(left[0].Agent, append([]string{"ensure", "--require", "all"}, servers.Targets()...)...).Run(t).WantCode(0)
	wait(t, left[1], "--caught-up").WantCode(0)
	consultest.PutData(t, left[1], "written")
}

func TestNoRecoveryIsOfferedToTheSmallSideOfAPartition(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	cfg := lockedDown(keepTheDead)
	cfg.DefaultGossip = false
	leader, followers := roles(newCluster(t, 3, cfg))
	alone, others := followers[0], fmt.Sprintf("{ %s, %s }", leader.IP(), followers[1].IP())
	// Gossip over TCP comes from 127.0.0.1, as a survey does.
	netns.Drop(t, netns.OnTheWay, "ip saddr { %s, 127.0.0.1 } ip daddr %s", alone.IP(), others)
	netns.Drop(t, netns.OnTheWay, "ip saddr %s ip daddr %s", others, alone.IP())
	lift := netns.Drop(t, netns.OnTheWay, "ip daddr %s tcp dport %d", alone.IP(), alone.LANAddr().Port())
	alone.WaitAlive(1)
	quorumLost(t, command(alone.Agent, "doctor"), "may still have a leader")
	lift()
	quorumLost(t, command(alone.Agent, "survey", alone.Target()), "may still have a leader")
}
