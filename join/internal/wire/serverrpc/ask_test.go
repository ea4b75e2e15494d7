package serverrpc

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func ask(t *testing.T, server *consultest.TestAgent, files *TLS) (cluster.Raft, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return Ask(ctx, Request{Addr: server.RPCAddr(), Datacenter: server.Datacenter(), TLS: files, WantIDs: true})
}

func filesOf(agent *consultest.TestAgent, serverName string) *TLS {
	files := agent.TLS()
	return &TLS{CAFile: files.CA, CertFile: files.ServerCert, KeyFile: files.ServerKey, ServerName: serverName}
}

// aboutRPC finds what a server logs of a connection or a call that it disliked.
var aboutRPC = regexp.MustCompile(`(?m)^.*\[(WARN|ERROR)\].*(server\.rpc|RPC|TLS|ACL|acl).*$`)

// answers fails the test unless the server answers so, and logs nothing of it.
func answers(t *testing.T, server *consultest.TestAgent, files *TLS, want cluster.Raft) {
	t.Helper()
	logged := len(server.Log())
	for range 20 {
		got, err := ask(t, server, files)
		if err != nil || got.Leader != want.Leader || !slices.Equal(got.Peers, want.Peers) || !slices.Equal(got.PeerIDs, want.PeerIDs) {
			t.Fatalf("got %v and error %v, want %v", got, err, want)
		}
	}
	if line := aboutRPC.FindString(server.Log()[logged:]); line != "" {
		t.Errorf("the server logged: %s", line)
	}
}

func leading(server *consultest.TestAgent) cluster.Raft {
	return cluster.Raft{
		Leader: server.RPCAddr(), Peers: []netip.AddrPort{server.RPCAddr()}, PeerIDs: []string{server.NodeID()},
	}
}

func TestEachServerSpeaksForItself(t *testing.T) {
	t.Parallel()
	servers := consultest.NewCluster(t, 2, consultest.Config{})
	var want cluster.Raft
	// Each may have bootstrapped by itself, and so list the peers in its own order.
	for _, server := range slices.Backward(servers) {
		consultest.Eventually(t, func() error {
			config, err := server.API().Operator().RaftGetConfiguration(&api.QueryOptions{AllowStale: true})
			if err != nil {
				return err
			}
			want = cluster.Raft{Leader: netip.MustParseAddrPort(server.Leader())}
			for _, peer := range config.Servers {
				want.Peers, want.PeerIDs = append(want.Peers, netip.MustParseAddrPort(peer.Address)), append(want.PeerIDs, peer.ID)
			}
			return nil
		})
		answers(t, server, nil, want)
	}

	t.Log("a restarted server without its quorum has peers, and no leader")
	servers[1].Kill()
	servers[0].Restart()
	answers(t, servers[0], nil, cluster.Raft{Peers: want.Peers})

	t.Log("a new server has no peers, even beside one that has")
	fresh := consultest.New(t, consultest.Config{BootstrapExpect: 2})
	answers(t, fresh, nil, cluster.Raft{})
	fresh.Join(servers[0])
	answers(t, fresh, nil, cluster.Raft{})

	if _, err := ask(t, servers[1], nil); !errors.Is(err, ErrDial) {
		t.Errorf("a dead server: got %v", err)
	}
	stranger := consultest.NewUnstarted(t, consultest.Config{CA: consultest.NewCA()})
	if _, err := ask(t, fresh, filesOf(stranger, "")); !errors.Is(err, ErrTLS) {
		t.Errorf("TLS to a server that has none: got %v", err)
	}
}

func TestACLsHideOnlyTheIDs(t *testing.T) {
	t.Parallel()
	server := consultest.NewCluster(t, 1, consultest.Config{ACL: true})[0]
	server.NewToken(`key "k" { policy = "read" }`) // waits until ACLs have started
	want := leading(server)
	want.PeerIDs = nil
	answers(t, server, nil, want)
}

func TestAServerSaysWhetherItKnowsAToken(t *testing.T) {
	t.Parallel()
	server := consultest.NewCluster(t, 1, consultest.Config{ACL: true})[0]
	request := Request{Addr: server.RPCAddr(), Datacenter: server.Datacenter()}
	for secret, want := range map[string]bool{
		server.NewToken(`key "k" { policy = "read" }`): true,
		"5e1f0c1a-0000-4000-8000-000000000000":         false,
	} {
		if known, err := KnowsToken(t.Context(), request, secret); err != nil || known != want {
			t.Errorf("got %v and error %v, want %v", known, err, want)
		}
	}
}

func TestAnotherDatacentersIDsAreNotTakenForTheServers(t *testing.T) {
	t.Parallel()
	here := consultest.NewCluster(t, 1, consultest.Config{})[0]
	there := consultest.NewCluster(t, 1, consultest.Config{Datacenter: "dc2"})[0]
	there.JoinWAN(here)
	consultest.Eventually(t, func() error {
		known, err := there.API().Catalog().Datacenters()
		if err == nil && len(known) != 2 {
			err = fmt.Errorf("it knows only %v", known)
		}
		return err
	})
	got, err := Ask(t.Context(), Request{Addr: there.RPCAddr(), Datacenter: here.Datacenter(), WantIDs: true})
	if err != nil || got.Leader != there.RPCAddr() || got.PeerIDs != nil {
		t.Errorf("got %v and error %v, want the leader %s and no IDs", got, err, there.RPCAddr())
	}
}

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	const name = "server.dc1.consul"
	ca := consultest.NewCA()
	server := consultest.NewCluster(t, 1, consultest.Config{CA: ca})[0]
	client := func(cfg consultest.Config) *TLS { return filesOf(consultest.NewUnstarted(t, cfg), name) }
	good := client(consultest.Config{CA: ca})

	answers(t, server, good, leading(server))
	directory := t.TempDir()
	if err := os.Symlink(good.CAFile, filepath.Join(directory, "ca.pem")); err != nil {
		t.Fatal(err)
	}
	answers(t, server, &TLS{CAPath: directory, CertFile: good.CertFile, KeyFile: good.KeyFile}, leading(server))

	otherCA := client(consultest.Config{CA: consultest.NewCA()}).CAFile
	unknownAuthority, wrongName := new(x509.UnknownAuthorityError), new(x509.HostnameError)
	for name, c := range map[string]struct {
		files *TLS
		want  error
		cause any
	}{
		"plain":                     {nil, ErrClosed, nil},
		"no certificate":            {&TLS{CAFile: good.CAFile}, ErrTLS, nil},
		"a stranger's certificate":  {client(consultest.Config{CA: ca, Cert: consultest.Cert{Issuer: consultest.NewCA()}}), ErrTLS, nil},
		"an expired certificate":    {client(consultest.Config{CA: ca, Cert: consultest.Cert{NotAfter: time.Now().Add(-time.Hour)}}), ErrTLS, nil},
		"another CA":                {&TLS{CAFile: otherCA, ServerName: name}, ErrTLS, unknownAuthority},
		"another CA, with any name": {&TLS{CAFile: otherCA}, ErrTLS, unknownAuthority},
		"another name":              {&TLS{CAFile: good.CAFile, ServerName: "server.dc2.consul"}, ErrTLS, wrongName},
		"a missing file":            {&TLS{CAFile: filepath.Join(directory, "missing")}, ErrTLSFiles, nil},
		"a key for a CA":            {&TLS{CAFile: good.KeyFile}, ErrTLSFiles, nil},
		"an empty directory":        {&TLS{CAPath: t.TempDir()}, ErrTLSFiles, nil},
		"a certificate for a key":   {&TLS{CAFile: good.CAFile, CertFile: good.CertFile, KeyFile: good.CertFile}, ErrTLSFiles, nil},
	} {
		_, err := ask(t, server, c.files)
		t.Logf("%s: %v", name, err)
		if !errors.Is(err, c.want) || c.cause != nil && !errors.As(err, c.cause) {
			t.Errorf("%s: got %v, want %v and the cause %T", name, err, c.want, c.cause)
		}
	}
}

func TestAServersCertificateIsJudgedAsConsulDoes(t *testing.T) {
	t.Parallel()
	ca := consultest.NewCA()
	client := consultest.NewUnstarted(t, consultest.Config{CA: ca})

	misnamed := consultest.New(t, consultest.Config{Server: true, CA: ca, Cert: consultest.Cert{Name: "web.example"}})
	answers(t, misnamed, filesOf(client, ""), cluster.Raft{})

	expired := consultest.New(t, consultest.Config{Server: true, CA: ca, Cert: consultest.Cert{NotAfter: time.Now().Add(-time.Hour)}})
	_, err := ask(t, expired, filesOf(client, ""))
	if cause, _ := errors.AsType[x509.CertificateInvalidError](err); !errors.Is(err, ErrTLS) || cause.Reason != x509.Expired {
		t.Errorf("an expired server: got %v", err)
	}
}
