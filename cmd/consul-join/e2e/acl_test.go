package e2e

import (
	"fmt"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func leastPolicy(node string) string {
	return fmt.Sprintf(`agent %q { policy = "write" }`+"\n"+`node_prefix "" { policy = "read" }`, node)
}

func TestACLsDenyByDefault(t *testing.T) {
	t.Parallel()
	server := newServer(t, config{ACL: true})
	client := consultest.New(t, config{ACL: true})
	ordinary := server.NewToken(leastPolicy(client.Name()))
	args := []string{"--verbose", server.Target()}

	outcomes := []outcome{
		ensure(t, client, with(args, "--token", ordinary)...).exits(77, "access_denied").within(soon).says("recovery"),
		ensure(t, client, with(args, "--token-file", writeFile(t, consultest.RecoveryToken+"\n"))...).joins(),
	}
	client.WaitLeader()
	outcomes = append(outcomes,
		check(t, client, args...).isJoined(),
		ensure(t, client, with(args, "--token", ordinary)...).isJoined(),
		explain(t, client, with(args, "--token", consultest.RecoveryToken)...).isJoined(),
	)
	wantJoins(t, client, 1)

	for _, o := range outcomes {
		o.result.WantNoOutput(ordinary, consultest.RecoveryToken)
	}
	for _, command := range []string{"check", "ensure", "explain", "help"} {
		env := []string{"CONSUL_HTTP_ADDR=" + client.URL(), "CONSUL_HTTP_TOKEN=" + ordinary, "CONSUL_JOIN_TARGETS=" + server.Target()}
		clitest.Command{Args: []string{command}, Env: env}.Run(t).WantCode(0).WantNoOutput(ordinary)
	}
}

func TestNoTokenAndNoServerAmongTheTargets(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	_, client := newPair(t, config{ACL: true})
	check(t, client, "--timeout", "20s", consultest.NewAddr(t).String()).exits(77, "members_filtered", "access_denied")
}

func TestUnjoinedAgentWithNoTokenIsNeverCalledJoined(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, config{ACL: true}), consultest.New(t, config{ACL: true})
	ensure(t, client, server.Target()).exits(77, "access_denied").within(soon).says("recovery")
	wantJoins(t, client, 0)
}

func TestTokenCanReadOnlyTheAgentsOwnNode(t *testing.T) {
	t.Parallel()
	cluster := consultest.NewCluster(t, 1, config{ACL: true})
	server, client, neighbour := cluster[0], cluster.NewClient(config{ACL: true}), cluster.NewClient(config{ACL: true})
	client.WaitAlive(3)
	token := server.NewToken(fmt.Sprintf(`agent %[1]q { policy = "write" }`+"\n"+`node %[1]q { policy = "read" }`, client.Name()))

	check(t, client, "--token", token, server.Target()).isJoined()
	ensure(t, client, "--token", token, server.Target()).isJoined()

	// The token hides these members, which must not make them another cluster.
	for _, target := range []string{neighbour.Target(), newBalancer(t, 0, server).Addr().String()} {
		got := ensure(t, client, "--token", token, target)
		if got.result.Code == 0 {
			got.isJoined()
		} else {
			got.exits(77, "members_filtered")
		}
	}
	wantJoins(t, client, 0)
}

func TestFilteredMemberListDoesNotOpenTheWayToAMerge(t *testing.T) {
	t.Parallel()
	server, client := newPair(t, config{ACL: true})
	other := newServer(t, config{})
	token := server.NewToken(fmt.Sprintf(`agent %q { policy = "write" }`, client.Name()))

	got := ensure(t, client, "--token", token, other.Target())
	if got.result.Code == 78 {
		got.exits(78, "would_merge")
	} else {
		got.exits(77, "members_filtered")
	}
	wantJoins(t, client, 0)
}
