package discover_test

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

func Example() {
	dns, err := dnstest.Start()
	if err != nil {
		panic(err)
	}
	defer dns.Close()
	dns.SetCNAME("consul.example.test", "servers.example.test")
	dns.SetAddrs("servers.example.test", netip.MustParseAddr("192.0.2.11"))

	targets, err := discover.Parse("consul.example.test:8301, 192.0.2.7")
	if err != nil {
		panic(err)
	}
	resolver := discover.Resolver{DNSServers: []netip.AddrPort{dns.Addr()}}
	for _, target := range targets {
		result := resolver.Resolve(context.Background(), target)
		for _, endpoint := range result.Endpoints {
			fmt.Println(target, result.CNAMEs, endpoint.IP, endpoint.Port)
		}
	}
	// Output:
	// consul.example.test:8301 [servers.example.test] 192.0.2.11 8301
	// 192.0.2.7 [] 192.0.2.7 0
}
