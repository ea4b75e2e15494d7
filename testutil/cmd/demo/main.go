// Demo starts a DNS server, three Consul servers and a client on loopback, and
// shows consul-join joining the client, and diagnosing it when two servers have
// crashed. It fails if a command does not exit as the story says, and removes
// all that it made, on Ctrl-C too.
//
//	demo PATH-OF-CONSUL-JOIN
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

const (
	target     = "consul.example.test"
	serverName = "servers.example.test"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: demo PATH-OF-CONSUL-JOIN")
		os.Exit(64)
	}
	// SIGPIPE too, or `make demo | head` would skip the clean-up.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx, os.Args[1], os.Stdout)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case interrupted:
		fmt.Fprintln(os.Stderr, "demo: interrupted; everything is stopped and removed")
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary string, out io.Writer) (err error) {
	consul, err := consultest.Binary()
	if err != nil {
		return err
	}
	sh := &shell{out: out, programs: map[string]string{"consul": consul, "consul-join": binary}}
	sh.comment("Starting a DNS server, three Consul servers and the client web-7, all on loopback.")

	dns, err := dnstest.Start()
	if err != nil {
		return err
	}
	defer dns.Close()
	servers, err := consultest.StartCluster(ctx, 3, consultest.Config{Name: "s", Extra: "autopilot { cleanup_dead_servers = false }"})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, servers.Close()) }()
	client, err := consultest.Start(ctx, consultest.Config{Name: "web-7"})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Close()) }()

	sh.export("CONSUL_HTTP_ADDR", client.HTTPAddr().String())
	sh.export("CONSUL_JOIN_DNS_SERVER", dns.Addr().String())
	ips := []netip.Addr{servers[0].IP()}
	if consultest.OwnIPs {
		ips = append(ips, servers[1].IP(), servers[2].IP())
	} else {
		sh.export("CONSUL_JOIN_PORT", strconv.Itoa(int(servers[0].LANAddr().Port())))
	}
	dns.SetCNAME(target, serverName)
	dns.SetAddrs(serverName, ips...)

	if err := tell(ctx, sh); err != nil {
		return err
	}
	if err := breakAndDiagnose(ctx, sh, servers, client); err != nil {
		return err
	}
	if joins := client.Joins(); joins != 1 {
		return fmt.Errorf("the client's log shows %d joins, want 1", joins)
	}
	sh.comment("The client's own log shows one join in all. Stopping and removing everything.")
	return nil
}

func tell(ctx context.Context, sh *shell) error {
	for _, step := range []struct {
		comment, command string
		code             int
	}{
		{"The servers' name is a CNAME.", "consul-join resolve --verbose " + target, 0},
		{"The client is alone. check says so, and never joins.", "consul-join check " + target, 1},
		{"ensure joins, and verifies that it worked.", "consul-join ensure " + target, 0},
		{"A second ensure changes nothing.", "consul-join ensure " + target, 0},
		{"Consul agrees.", "consul members", 0},
	} {
		sh.comment(step.comment)
		if err := sh.run(ctx, step.command, step.code); err != nil {
			return err
		}
	}
	return nil
}

func breakAndDiagnose(ctx context.Context, sh *shell, servers consultest.Cluster, client *consultest.Agent) error {
	sh.comment("Now s2 and s3 crash. The client is still joined, and can't serve a request. doctor says why.")
	for _, server := range servers[1:] {
		server.Kill()
	}
	if err := consultest.Poll(ctx, func() error {
		pool, err := client.Members()
		if err == nil && (len(pool.Alive()) != 2 || servers[0].Leader() != "") {
			err = errors.New("the crash has not been noticed")
		}
		return err
	}); err != nil {
		return err
	}
	return sh.run(ctx, "consul-join doctor", 1)
}
