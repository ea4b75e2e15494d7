package preflight

import (
	"cmp"
	"context"
	"net/netip"
	"os"
	"strings"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
)

// identify works out who the agent will be, as Consul will.
func (v *vetting) identify(ctx context.Context) {
	profile := v.config.Profile
	v.own.Bind = netip.AddrPortFrom(netip.Addr{}, cluster.TargetPort(&profile, 0, nil, cluster.LAN))
	v.self.Status = cluster.StatusAlive
	v.findKeys(ctx)
	v.prober.RPC = profile.RPC
	if !profile.Known() {
		return
	}
	v.localIPs = v.prober.Network.LocalIPs()
	if v.prober.HostHas(profile.Bind) {
		v.prober.From = profile.Bind
	}
	profile.Bind = cmp.Or(profile.Bind, netip.IPv4Unspecified())
	self := observe.SelfFromFiles(ctx, &profile)
	v.own, v.self = self.LAN, self.Member
	v.self.Status, v.self.RPCPort = cluster.StatusAlive, profile.Ports.RPC
	v.self.Bootstrap = profile.Server && profile.ElectsItself
	defaultsHold := profile.Coverage == agent.Complete && !profile.AutoConfig
	if v.self.Name == "" {
		host, _ := os.Hostname()
		v.self.Name, v.nameIsHosts = strings.TrimSpace(host), !defaultsHold
	}
	if v.self.Datacenter == "" && defaultsHold {
		v.self.Datacenter = defaultDatacenter
	}
}

// isOwn reports whether the agent will listen at an address, or advertise it.
func (s *start) isOwn(addr netip.AddrPort) bool {
	// The agent starts on this host, whatever it advertises.
	here := cluster.Gossip{Bind: s.own.Bind, Advertise: s.own.Bind}
	return addr == s.own.Advertise || judge.IsSelf(&here, addr, s.localIPs)
}

// findKeys prefers the keys that the agent will speak with, since only their failure proves anything.
func (v *vetting) findKeys(ctx context.Context) {
	keys := gossip.KeySearch{
		File: v.config.GossipKeyFile, FileLast: true, Profile: &v.config.Profile, Pool: cluster.LAN,
	}.Find(ctx)
	v.prober.Keys = keys.List
	switch keys.Doubt {
	case gossip.DoubtPartWay:
		v.keyDoubt = "gossip encryption is only partly on (encrypt_verify_outgoing is false)"
	case gossip.DoubtKeyring:
		v.keyDoubt = "the keyring in the agent's data directory, which overrides encrypt, could not be read"
	case gossip.DoubtFlags, gossip.DoubtAutoConfig:
		v.keyDoubt = "the agent's files have no gossip key, though its command line or auto_config may give it one"
	case gossip.NoDoubt, gossip.DoubtUsersFile: // the file comes last, so it never hides keys that are known
	}
	if keys.Problem != nil {
		v.keyDoubt += ", and " + keys.Problem.Message
	}
}
