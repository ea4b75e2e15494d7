package preflight

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
)

// identify works out who the agent will be, as Consul will.
func (v *vetting) identify(ctx context.Context) {
	node, files := v.config.Node, v.config.Configured
	v.own.Bind = netip.AddrPortFrom(netip.Addr{}, cmp.Or(files.LANPort, cluster.UsualPort(cluster.LAN)))
	v.self.Status = cluster.StatusAlive
	v.findKeys(ctx)
	v.prober.RPC = files.Access(node)
	if node == nil {
		return
	}
	if v.localIPs = v.prober.Network.LocalIPs(); v.prober.HostHas(node.Bind) {
		v.prober.From = node.Bind
	}
	bound := *node
	bound.Bind = cmp.Or(node.Bind, netip.IPv4Unspecified())
	self := probe.SelfFromFiles(ctx, files, &bound)
	v.own, v.self = self.LAN, self.Member
	v.self.Status, v.self.RPCPort = cluster.StatusAlive, node.RPCPort
	v.self.Bootstrap = node.Server && v.config.ElectsItself
	if v.self.Name == "" {
		host, _ := os.Hostname()
		v.self.Name, v.nameIsHosts = strings.TrimSpace(host), !v.config.Complete
	}
	if v.self.Datacenter == "" && v.config.Complete {
		v.self.Datacenter = defaultDatacenter
	}
}

// isOwn reports whether the agent will listen at an address, or advertise it.
func (s *start) isOwn(addr netip.AddrPort) bool {
	// The agent starts on this host, whatever it advertises.
	here := cluster.Gossip{Bind: s.own.Bind, Advertise: s.own.Bind}
	return addr == s.own.Advertise || here.IsOwn(addr, s.localIPs)
}

// findKeys prefers the keys that the agent will speak with, since only their failure proves anything.
func (v *vetting) findKeys(ctx context.Context) {
	files := v.config.Configured
	if v.config.NoKeyringFile {
		files.DataDir = ""
	}
	own, _ := gossip.NewKeySource(ctx, "", files.DataDir, files.Encrypt) // without a file it can't fail
	keys, source, _ := own.Find(ctx, cluster.LAN, "")

	keyring := probe.KeyringIn(files.DataDir)
	noKeyring := v.config.NoKeyringFile
	if files.DataDir != "" {
		_, err := os.Stat(keyring)
		noKeyring = errors.Is(err, fs.ErrNotExist)
	}
	switch {
	case v.config.SendsUnencrypted:
		v.keyDoubt = "the agent is part-way into encryption"
	case source != keyring && !noKeyring:
		v.keyDoubt = "the keyring in the agent's data directory, which overrides encrypt, could not be read"
	case len(keys) == 0 && (!v.config.Complete || files.Encrypt != ""):
		v.keyDoubt = "the agent's files have no gossip key, though its command line or auto_config may give it one"
	}
	if v.keyDoubt != "" && v.config.GossipKeyFile != "" {
		if given, problem := gossip.NewKeySource(ctx, v.config.GossipKeyFile, files.DataDir, files.Encrypt); problem == nil {
			keys, _, _ = given.Find(ctx, cluster.LAN, "")
		} else {
			v.keyDoubt += ", and " + problem.Message
		}
	}
	v.prober.Keys = keys
}
