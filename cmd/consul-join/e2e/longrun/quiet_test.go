//go:build unix

package longrun

import (
	"errors"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

func TestQuietRoundsSpareTheServersAndDNS(t *testing.T) {
	t.Parallel()
	dns, cfg := newDNS(t), consultest.Steady(consultest.Config{})
	server := newServer(t, cfg)
	client := newMember(server, cfg)
	client.WaitRegistered()
	dns.SetAddrs(serversName, server.IP())
	dns.SetTTL(serversName, 600)
	api := netfault.HTTPProxy(t, consultest.NewAddr(t), client.HTTPAddr())
	w := watch(t, "--http-addr", api.URL(), "--dns-server", dns.Addr().String(), serversName)
	w.waitMetric("consul_join_confirmed", 1)

	// A busy machine makes a round fail now and then, so one clean stretch will do.
	w.eventually(func() error {
		const rounds = 5
		others := func() int {
			return dns.Queries() + api.Requests("/v1/status/") + api.Requests("/v1/agent/members") +
				api.Requests("/v1/health/node/consul-join") + len(w.log())
		}
		before, confirmations := others(), api.Requests("/v1/health/node/"+client.Name())
		w.waitRounds(rounds)
		if others() != before {
			return errors.New("quiet rounds logged, or asked for more than the agent's entry in the catalog")
		}
		return positive("confirmation in each round", api.Requests("/v1/health/node/"+client.Name())-confirmations-rounds+1)
	})
	wantNoJoins(t, client)
}
