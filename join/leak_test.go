package join_test

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

func openDescriptors(t *testing.T) int {
	t.Helper()
	entries, err := os.ReadDir("/dev/fd")
	if err != nil {
		t.Skip("this system does not list a process's descriptors")
	}
	return len(entries)
}

// Each round resolves a name and dials a dead address. Some also read a pool.
func TestTenThousandRoundsLeaveNothingBehind(t *testing.T) {
	rounds := 10_000
	if testing.Short() {
		rounds = 500
	}
	agent := consultest.New(t, consultest.Config{})
	foreign := consultest.New(t, consultest.Config{Datacenter: "dc2"})
	nobody := consultest.NewAddr(t)
	dns := dnstest.New(t)
	dns.SetAddrs("consul.example.test", nobody.Addr())
	targets, err := discover.Parse(fmt.Sprint("consul.example.test.:", nobody.Port()), foreign.LANAddr().String())
	if err != nil {
		t.Fatal(err)
	}

	goroutines, descriptors := goleak.IgnoreCurrent(), openDescriptors(t)
	client, err := join.NewClient(join.ClientConfig{Address: agent.URL()})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var made, refusals, mostOpen int
	config := join.Config{
		Agent: client, Targets: targets, BackoffMin: time.Nanosecond, BackoffMax: time.Nanosecond,
		Resolver: &discover.Resolver{DNSServers: []netip.AddrPort{dns.Addr()}},
		OnRound: func(report join.Report) {
			if report.Reason == join.ReasonWrongDatacenter {
				refusals++
			}
			if made++; made%100 == 0 {
				mostOpen = max(mostOpen, openDescriptors(t))
			}
			if made == rounds {
				cancel()
			}
		},
	}
	joiner, err := join.New(config)
	if err != nil {
		t.Fatal(err)
	}
	joiner.Watch(ctx, func() (*join.Config, error) {
		config.Targets = targets[:1]
		if made%10 == 0 {
			config.Targets = targets
		}
		return &config, nil
	})
	client.Close()

	if refusals < rounds/20 || mostOpen > descriptors+20 {
		t.Errorf("read a pool in %d rounds; descriptors went from %d to %d", refusals, descriptors, mostOpen)
	}
	goleak.VerifyNone(t, goroutines)
	consultest.Eventually(t, func() error {
		if open := openDescriptors(t); open > descriptors {
			return fmt.Errorf("%d descriptors are open, and %d were", open, descriptors)
		}
		return nil
	})
}
