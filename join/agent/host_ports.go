package agent

import (
	"cmp"
	"context"
	"net/netip"

	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
)

// port is one place where the agent listens, and the settings that choose it.
type port struct {
	addr                 netip.AddrPort
	setting, addrSetting string
	udp                  bool // as well as TCP
}

// ports are all that the agent will listen on, with Consul's defaults.
func (p *Profile) ports(ctx context.Context) (ports []port) {
	const everywhere, loopback = "0.0.0.0", "127.0.0.1"
	bind, client := consulconfig.BindAddr, consulconfig.ClientAddr
	for _, service := range []struct {
		port, ownAddr, addr  consulconfig.Key
		usualAddr, usualPort string
		udp, used            bool
	}{
		{consulconfig.SerfLANPort, consulconfig.SerfLANAddr, bind, everywhere, "8301", true, true},
		{consulconfig.SerfWANPort, "", bind, everywhere, "8302", true, p.Server},
		{consulconfig.RPCPort, "", bind, everywhere, "8300", false, p.Server},
		{consulconfig.HTTPPort, consulconfig.HTTPAddr, client, loopback, defaultHTTPPort, false, true},
		{consulconfig.HTTPSPort, consulconfig.HTTPSAddr, client, loopback, "", false, true},
		{consulconfig.DNSPort, consulconfig.DNSAddr, client, loopback, "8600", true, true},
	} {
		number := cmp.Or(p.config.Get(service.port), consulconfig.Setting{Value: service.usualPort}).Port()
		if number == 0 || !service.used {
			continue
		}
		addrKey, words := service.addr, []string{service.usualAddr}
		if p.config.Get(service.ownAddr).Value != "" {
			addrKey = service.ownAddr
		}
		if p.config.Get(addrKey).Value != "" {
			words = p.addressWords(ctx, addrKey)
		}
		for _, word := range words {
			if ip, err := parseIP(word); err == nil {
				ports = append(ports, port{netip.AddrPortFrom(ip, number), string(service.port), string(addrKey), service.udp})
			}
		}
	}
	return ports
}

// picksAddress reports whether Consul must find the one private IPv4 address to advertise.
func (p *Profile) picksAddress() bool {
	bind := cmp.Or(p.config.Get(consulconfig.BindAddr).Value, "0.0.0.0")
	return bind == "0.0.0.0" && p.config.Get(consulconfig.AdvertiseAddr).Value == ""
}
