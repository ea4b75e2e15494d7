package incidents

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// Its files give it no name, so only its node ID finds it in a member list.
func TestAnAgentIsNoRivalOfItself(t *testing.T) {
	t.Parallel()
	cfg := config{ACL: true, DefaultGossip: true, Extra: "gossip_lan { suspicion_mult = 60 }\n"}
	server := newServer(t, cfg)
	cfg.IDInDataDir = true
	client := newClient(t, server, cfg)
	cutSettings(t, client, "node_name")
	writeFile(t, client.ConfigDir(), "30-no-token.hcl", tokens(`agent = ""`))

	denied := doctor(t, client, "--token", consultest.NewNodeID(), server.Target())
	denied.Finds(77, "error access_denied")

	clone := consultest.NewUnstarted(t, config{NodeID: client.NodeID(), IDInDataDir: true})
	cutSettings(t, clone, "node_name")
	doctor(t, clone, server.Target()).Finds(69, "error agent_not_running", "error node_id_conflict")

	client.Kill()
	doctor(t, client, server.Target()).Finds(69, "error agent_not_running")
	if got := server.Members().Status(client.Name()); got != consultest.Alive {
		t.Errorf("the server has the crashed agent as %s, which leaves nothing to mistake", got)
	}
}

func TestAServerThatTheCatalogHasAtItsOldAddress(t *testing.T) {
	t.Parallel()
	server := newServer(t, config{})
	server.WaitRegistered()
	old := server.IP()
	server.Move()
	server.Start()
	server.WaitLeader()
	// The leader corrects the catalog soon after its election, so this puts the old address back.
	consultest.Eventually(t, func() error {
		node := &api.CatalogRegistration{Node: server.Name(), ID: server.NodeID(), Address: old.String()}
		if _, err := server.API().Catalog().Register(node, nil); err != nil {
			return err
		}
		run(t, "check", "--allow-alone", "--config-dir", server.ConfigDir(), server.Target()).Finds(0)
		if got := doctor(t, server).Finds(0).Result; !strings.Contains(got.Stdout, "has this agent at "+old.String()) {
			return fmt.Errorf("the catalog was corrected before %s", got)
		}
		return nil
	})
}

func TestAServerWithALogThatCannotBeAsked(t *testing.T) {
	t.Parallel()
	cfg := config{CA: consultest.NewCA()}
	old := consultest.NewCluster(t, 3, cfg)
	_, leaver := old.LeaderAndFollower()
	_ = leaver.API().Agent().Leave() // it may exit before it has answered
	for _, server := range old {
		server.Kill()
	}
	leaver.Start() // the leave has reset its event clock, and its Raft log is still there
	cfg.BootstrapExpect = 3
	newcomer := consultest.New(t, cfg)
	newcomer.Join(leaver)
	newcomer.WaitAlive(2)

	// Without the agent's files, no server that demands TLS can be asked.
	found := bareDoctor(t, newcomer).Finds(1, "error no_leader").Says("not known", leaver.Name())
	found.Result.WantNoOutput("lower bootstrap_expect")
}
