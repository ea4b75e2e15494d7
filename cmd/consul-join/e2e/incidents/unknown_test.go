package incidents

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// Each agent logs an error every second for over half a minute, and only one of them is to blame.
func TestAnErrorThatKeepsComing(t *testing.T) {
	t.Parallel()
	logged := func(extra string) config {
		return consultest.Steady(config{ACL: true, Extra: fmt.Sprintf("log_file = \"%s/\"\n%s", t.TempDir(), extra)})
	}
	server := newServer(t, logged(""))
	pestered := newClient(t, server, logged(""))
	broken := newClient(t, server, logged(fmt.Sprintf(`enable_local_script_checks = true
		check { name = "disk", args = ["/no/such/script"], interval = "1s", token = %q }`, consultest.ManagementToken)))
	doctor(t, broken).Finds(0)

	for range 33 {
		for _, a := range []*agent{server, pestered} {
			_, _ = a.API().KV().Put(&api.KVPair{Key: "denied"}, &api.WriteOptions{Token: "anonymous"})
			for _, port := range []netip.AddrPort{a.LANAddr(), a.RPCAddr(), a.HTTPAddr()} {
				for _, network := range []string{"tcp", "udp"} {
					if conn, err := net.Dial(network, port.String()); err == nil {
						_, _ = io.WriteString(conn, "hello\r\n\r\n")
						_ = conn.Close()
					}
				}
			}
		}
		time.Sleep(time.Second)
	}
	doctor(t, broken).Finds(0, "warning agent_complains").Says("/no/such/script")
	for _, a := range []*agent{server, pestered} {
		doctor(t, a).Finds(0).Result.WantOutput("no error keeps repeating")
	}
}

func TestATokenThatWasDeleted(t *testing.T) {
	t.Parallel()
	server := newServer(t, consultest.Steady(config{ACL: true}))
	own := server.NewToken(`node_prefix "" { policy = "write" } agent_prefix "" { policy = "read" }`)
	reader := server.NewToken(`node_prefix "" { policy = "read" }`)
	client := newClient(t, server,
		consultest.Steady(config{ACL: true, Extra: tokens("agent = %q, default = %q", own, reader)}))
	doctor(t, client).Finds(0).Result.WantOutput("the servers know the 2 tokens")

	token, _, err := server.API().ACL().TokenReadSelf(&api.QueryOptions{Token: reader})
	must(t, err)
	_, err = server.API().ACL().TokenDelete(token.AccessorID, nil)
	must(t, err)
	doctor(t, client).Finds(0, "warning token_unknown").Says("acl.tokens.default", "deleted").
		Result.WantNoOutput(own, reader)
}

func TestAReplicationTokenThatLacksARight(t *testing.T) {
	t.Parallel()
	primary := newServer(t, consultest.Steady(config{ACL: true, Extra: `primary_datacenter = "dc1"`}))
	secondary := func(name, rules string) *agent {
		a := newServer(t, consultest.Steady(config{ACL: true, Datacenter: name, Extra: fmt.Sprintf(`
			primary_datacenter = "dc1"
			retry_join_wan = [%q]
			acl { enable_token_replication = true, tokens { replication = %q } }`,
			primary.WANAddr(), primary.NewToken(rules))}))
		a.WaitLogged("ACL token replication")
		return a
	}
	sound, failing := secondary("dc2", `acl = "write"`), secondary("dc3", `node_prefix "" { policy = "read" }`)
	failing.WaitLogged("ACL replication error")
	got := doctor(t, failing).Finds(1, "error replication_failing").Says("/v1/acl/replication", "dc1")
	if status, _, err := failing.API().ACL().Replication(nil); err == nil && status.LastErrorMessage != "" {
		got.Says("Permission denied")
	}
	doctor(t, sound).Finds(0).Result.WantOutput("the ACLs of dc1 were replicated")
}

// The catalog ignores case, so the leader takes the failed member's state for this agent's.
func TestAFailedMemberWithThisNameInAnotherCase(t *testing.T) {
	t.Parallel()
	server := newServer(t, config{})
	old := newClient(t, server, config{Name: "WEB-1"})
	old.Kill()
	server.WaitStatus(old.Name(), consultest.Failed)
	client := joined(t, server, config{Name: "web-1"})
	client.WaitLeader()
	doctor(t, client).Finds(1, "error name_conflict").Says("WEB-1", "consul force-leave -prune WEB-1")
	doctor(t, server).Finds(0, "warning name_conflict")
}

func TestServersThatShareAHostName(t *testing.T) {
	t.Parallel()
	var addrs []string
	for range 3 {
		addrs = append(addrs, consultest.New(t, config{Name: "localhost", BootstrapExpect: 3}).LANAddr().String())
	}
	run(t, "survey", addrs...).Finds(1, "error name_conflict").Says(addrs...).Says("node_name")
}
