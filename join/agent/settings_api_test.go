package agent

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/consul-join/consul-join/internal/hostnet"
)

func TestHTTPAddr(t *testing.T) {
	everyIPv6 := "http://127.0.0.1:8500"
	if slices.Contains(hostnet.Addrs(), netip.IPv6Loopback()) {
		everyIPv6 = "http://[::1]:8500"
	}
	for text, want := range map[string]string{
		`ports { dns = 53 } addresses { dns = "0.0.0.0" }`:                           "",
		`ports { http = 80 }`:                                                        "http://127.0.0.1:80",
		`ports { https = 8501 }`:                                                     "http://127.0.0.1:8500",
		`ports { http = -1 https = 8501 }`:                                           "https://127.0.0.1:8501",
		`client_addr = "0.0.0.0"`:                                                    "http://127.0.0.1:8500",
		`client_addr = "::"`:                                                         everyIPv6,
		`client_addr = "[::]"`:                                                       everyIPv6,
		`client_addr = "2001:db8::1"`:                                                "http://[2001:db8::1]:8500",
		`client_addr = "192.0.2.1 127.0.0.2"`:                                        "http://127.0.0.2:8500",
		`client_addr = "127.0.0.2" addresses { http = "192.0.2.1" }`:                 "http://192.0.2.1:8500",
		`client_addr = "127.0.0.2" addresses { http = "" }`:                          "http://127.0.0.2:8500",
		`client_addr = "{{ broken" addresses { http = "127.0.0.2" }`:                 "http://127.0.0.2:8500",
		`addresses { http = "unix:///run/c.sock" }`:                                  "unix:///run/c.sock",
		`addresses { http = "unix:///run/c.sock 0.0.0.0" }`:                          "http://127.0.0.1:8500",
		`addresses { http = "unix:///run/c.sock" } ports { https = 8501 }`:           "unix:///run/c.sock",
		`addresses { http = "unix:///run/c.sock" } ports { http = -1 https = 8501 }`: "https://127.0.0.1:8501",
		`addresses { http = "192.0.2.1" } ports { https = 8501 }`:                    "https://127.0.0.1:8501",
		`client_addr = "192.0.2.1" ports { https = 8501 }`:                           "https://192.0.2.1:8501",
		`client_addr = "{{ GetAllInterfaces | include \"network\" \"127.0.0.0/8\" | attr \"address\" }}" ports { http = 1 }`: "http://127.0.0.1:1",
	} {
		p := load(t, files{"a.hcl": text}.write(t))
		got, origin := p.API.Address, p.Origins.APIAddress
		if got != want || (origin == "") != (want == "") {
			t.Errorf("%s: got %q from %q, want %q", text, got, origin, want)
		}
	}
}

func TestAnAddressOfThisHostBeatsAnother(t *testing.T) {
	own, other := netip.MustParseAddrPort("192.0.2.7:8500"), netip.MustParseAddrPort("192.0.2.8:8500")
	local := []netip.Addr{own.Addr()}
	if (listener{addr: own, tls: true}).rank(local) >= (listener{addr: other, tls: true}).rank(local) {
		t.Error("another host's address is preferred")
	}
	if (listener{addr: own}).rank(local) >= (listener{addr: own, tls: true}).rank(local) {
		t.Error("TLS is preferred on this host")
	}
}
