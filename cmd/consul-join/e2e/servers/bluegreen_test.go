//go:build unix

package servers

import (
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

func TestThePageMovesFromBlueToGreen(t *testing.T) {
	t.Parallel()
	o, cfg, dns := newOperator(t), lockedDown(promoteSoon), dnstest.New(t)
	cfg.DefaultGossip = false
	steps := section(t, "Blue/green", 6)
	form, save, restore, stop, move, forget := steps[0], steps[1], steps[2], steps[3], steps[4], steps[5]
	useDNS, manage := "CONSUL_JOIN_DNS_SERVER="+dns.Addr().String(), "CONSUL_HTTP_TOKEN="+consultest.ManagementToken

	blue := newCluster(t, 3, cfg)
	dns.SetAddrs("consul.example.com", blue.IPs()...)
	watched, unwatched := consultest.New(t, cfg), consultest.New(t, cfg)
	watcher := clitest.Watch(t,
		"--config-dir", watched.ConfigDir(), "--dns-server", dns.Addr().String(), "consul.example.com")
	watcher.WaitReason("joined")
	unwatched.Join(blue[0])

	cfg.BootstrapExpect = 3
	green := consultest.TestCluster{newServer(t, cfg), newServer(t, cfg), newServer(t, cfg)}
	dns.SetAddrs("green.consul.example.com", green.IPs()...)
	join, awaitVoters, _ := strings.Cut(form, "\n") // an operator has a terminal on each, and the test has one
	for _, server := range green {
		o.run(server, join, useDNS)
	}
	o.run(green[0], awaitVoters)
	o.fails(unwatched, strings.Replace(move, "consul.example.com", "green.consul.example.com", 1), "refused", useDNS)

	o.run(blue[0], save, manage)
	consultest.PutData(t, green[0], "green's own") // which also waits for its ACLs
	o.run(green[0], restore, manage)
	for _, server := range blue {
		o.run(server, stop)
	}
	dns.SetAddrs("consul.example.com", green.IPs()...)
	green[0].WaitStatus(watched.Name(), consultest.Alive)
	green[0].WaitStatus(unwatched.Name(), consultest.Alive) // gossip brings it along
	o.run(unwatched, move, useDNS)
	watcher.WaitReason("joined")
	consultest.WantData(t, "kept", watched, unwatched)

	names := strings.NewReplacer("blue1", blue[0].Name(), "blue2", blue[1].Name(), "blue3", blue[2].Name())
	o.run(unwatched, names.Replace(forget), manage)
	for _, server := range blue {
		watched.WaitStatus(server.Name(), consultest.Left)
	}
}
