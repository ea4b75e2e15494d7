package consultest

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/internal/loopback"
)

func TestClusterSeesAClientFailReturnAndLeave(t *testing.T) {
	t.Parallel()
	cluster := NewCluster(t, 3, Config{Name: "s"})
	client := cluster.NewClient(Config{Name: "web"})
	if got := strings.Join(client.Members().Alive(), " "); got != "s1 s2 s3 web" {
		t.Errorf("alive: %s", got)
	}

	client.Freeze()
	cluster[0].WaitStatus("web", Failed)
	client.Thaw()
	cluster[0].WaitStatus("web", Alive)
	client.Restart()
	client.Join(cluster[0])
	client.Stop()
	cluster[0].WaitStatus("web", Left)
}

func TestJoinsCountsOnlyThoseThatOthersAskedFor(t *testing.T) {
	t.Parallel()
	a, b := New(t, Config{Server: true}), New(t, Config{Server: true})
	a.Join(b)
	if got := a.Joins(); got != 0 {
		t.Errorf("%d joins after the fixture's own, want 0", got)
	}
	for _, wan := range []bool{false, true} {
		if err := a.API().Agent().Join(NewAddr(t).String(), wan); err == nil {
			t.Error("joined an unused address")
		}
	}
	if got := a.Joins(); got != 2 {
		t.Errorf("%d joins, want 2", got)
	}
}

func TestEveryKindOfAgentCanJoinItsLike(t *testing.T) {
	t.Parallel()
	for name, cfg := range map[string]Config{
		"HTTPS":         {HTTPS: true},
		"Unix socket":   {UnixSocket: true},
		"IPv6":          {IPv6: true},
		"own ports":     {OwnPorts: true},
		"all addresses": {AllAddresses: true},
		"encrypted":     {GossipKey: NewGossipKey()},
		"ACL":           {ACL: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, b := New(t, cfg), New(t, cfg)
			a.Join(b)
			b.WaitAlive(2)
		})
	}
}

func TestACLsDenyAllButTheTokensRules(t *testing.T) {
	t.Parallel()
	server := NewCluster(t, 1, Config{ACL: true})[0]
	as := &api.WriteOptions{Token: server.NewToken(`key "mine" { policy = "write" }`)}
	if _, err := server.API().KV().Put(&api.KVPair{Key: "mine"}, as); err != nil {
		t.Error(err)
	}
	if _, err := server.API().KV().Put(&api.KVPair{Key: "other"}, as); err == nil {
		t.Error("wrote a key outside the policy")
	}
}

func TestBadConfigFailsWithConsulsOwnWords(t *testing.T) {
	t.Parallel()
	Need(t)
	_, err := Start(t.Context(), Config{Extra: "no_such_setting = 1"})
	if err == nil || !strings.Contains(err.Error(), "no_such_setting") {
		t.Errorf("got %v", err)
	}
}

func TestPortsTakenOnEveryAddressAreAvoided(t *testing.T) {
	t.Parallel()
	NeedOwnIPs(t)
	wanted, err := ownPorts()
	must(t, err)
	if got, err := portsOr(wanted); err != nil || got != wanted {
		t.Fatalf("free ports %v became %v, %v", wanted, got, err)
	}
	var host net.Listener
	Eventually(t, func() (err error) {
		host, err = net.Listen("tcp4", fmt.Sprintf(":%d", wanted.LAN))
		return err
	})
	defer host.Close()
	if got, err := portsOr(wanted); err != nil || got.LAN == wanted.LAN {
		t.Errorf("taken ports %v became %v, %v", wanted, got, err)
	}
}

func TestAgentDiesWithItsParent(t *testing.T) {
	if os.Getenv("CONSULTEST_PARENT") != "" {
		fmt.Println(New(t, Config{}).LANAddr())
		time.Sleep(patience)
		return
	}
	t.Parallel()
	Need(t)
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "CONSULTEST_PARENT=1", "TMPDIR="+t.TempDir())
	stdout, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	addr, err := netip.ParseAddrPort(strings.TrimSpace(line))
	running := err == nil && !loopback.Free(addr)
	must(t, parent.Process.Kill())
	_ = parent.Wait()
	if !running {
		t.Fatalf("the parent started no agent: %q", line)
	}
	Eventually(t, func() error {
		if !loopback.Free(addr) {
			return errors.New("the agent outlived its parent")
		}
		return nil
	})
}
