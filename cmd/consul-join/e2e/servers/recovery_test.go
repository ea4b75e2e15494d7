//go:build unix

package servers

import (
	"encoding/json"
	"fmt"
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

type finding struct {
	Code, Message, Fix string
	Peers              []peer `json:"peers_json"`
}

// quorumLost runs a command until it finds that, and says this. No run before may have proposed other peers.
func quorumLost(t *testing.T, c clitest.Command, saying string, want ...*agent) {
	t.Helper()
	var peers []peer
	for _, a := range want {
		peers = append(peers, peer{ID: a.NodeID(), Address: a.RPCAddr().String()})
	}
	c.Args = append(c.Args, "--json", "--timeout", clitest.Soon.String())
	consultest.Eventually(t, func() error {
		result := c.Run(t)
		var report struct{ Findings []finding }
		if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
			t.Fatalf("%v from %s", err, result)
		}
		for _, f := range report.Findings {
			same := len(f.Peers) == len(peers) &&
				!slices.ContainsFunc(peers, func(p peer) bool { return !slices.Contains(f.Peers, p) })
			if f.Peers != nil && !same {
				t.Fatalf("want the peers %v from %s", peers, result)
			}
			if f.Code == "quorum_lost" && same && strings.Contains(f.Fix, saying) {
				if !strings.HasPrefix(f.Fix, "start the missing servers") {
					t.Errorf("want that advice first from %s", result)
				}
				return nil
			}
		}
		return fmt.Errorf("want quorum_lost with %q and the peers %v, got %+v", saying, peers, report)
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
		quorumLost(t, c, recent.Name()+" has the most recent log", recent, behind)
	}

	o, steps := newOperator(t), section(t, "Recover a lost quorum", 4)
	lift = netns.Drop(t, netns.OnTheWay, "ip daddr %s", dead.IP())
	quorumLost(t, doctor, fmt.Sprintf("%s (id %s, address %s)", recent.Name(), recent.NodeID(), recent.RPCAddr()))
	o.fails(behind, steps[0], "")
	lift()

	o.run(behind, steps[0])
	rebuilt.Kill()
	dns := dnstest.New(t)
	dns.SetAddrs("consul.example.com", recent.IP(), behind.IP(), dead.IP())
	for _, step := range steps[1:] {
		for _, survivor := range []*agent{recent, behind} {
			o.run(survivor, step, "CONSUL_JOIN_DNS_SERVER="+dns.Addr().String())
		}
	}
	consultest.WantData(t, "latest", recent, behind)
	rebuilt.Start()
	rebuilt.Join(recent)
	wait(t, rebuilt, "--voters=3").WantCode(0)
	consultest.WantData(t, "latest", rebuilt)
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
