package inspect

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
)

// identify works out who the agent will be, as Consul will.
func (p *preflight) identify(ctx context.Context) {
	node, files, s := p.config.Node, p.config.Configured, &p.facts
	p.own.Bind = netip.AddrPortFrom(netip.Addr{}, cmp.Or(files.LANPort, cluster.UsualPort(cluster.LAN)))
	s.Observer.LAN.Advertise, s.Self.Status = p.own.Bind, cluster.StatusAlive
	p.findKeys(ctx)
	p.prober.RPC = files.Access(node)
	if node == nil {
		return
	}
	if p.localIPs = p.prober.Network.LocalIPs(); p.prober.HostHas(node.Bind) {
		p.prober.From = node.Bind
	}
	bound := *node
	bound.Bind = cmp.Or(node.Bind, netip.IPv4Unspecified())
	self := selfFromFiles(ctx, files, &bound)
	p.own, s.Self = self.LAN, self.Member
	s.Self.Status, s.Self.RPCPort = cluster.StatusAlive, node.RPCPort
	s.Self.Bootstrap = node.Server && p.config.ElectsItself
	if s.Self.Name == "" {
		host, _ := os.Hostname()
		s.Self.Name, s.NameIsHosts = strings.TrimSpace(host), !p.config.Complete
	}
	if s.Self.Datacenter == "" && p.config.Complete {
		s.Self.Datacenter = diagnose.DefaultDatacenter
	}
	s.Observer.Datacenter = s.Self.Datacenter
}

// isOwn reports whether the agent will listen at an address, or advertise it.
func (p *preflight) isOwn(addr netip.AddrPort) bool {
	// The agent starts on this host, whatever it advertises.
	here := cluster.Gossip{Bind: p.own.Bind, Advertise: p.own.Bind}
	return addr == p.own.Advertise || here.IsOwn(addr, p.localIPs)
}

// findKeys prefers the keys that the agent will speak with, since only their failure proves anything.
func (p *preflight) findKeys(ctx context.Context) {
	files, s := p.config.Configured, &p.facts
	if p.config.NoKeyringFile {
		files.DataDir = ""
	}
	own, _ := gossip.NewKeySource(ctx, "", files.DataDir, files.Encrypt) // without a file it can't fail
	keys, source, _ := own.Find(ctx, cluster.LAN, "")

	keyring := keyringIn(files.DataDir)
	noKeyring := p.config.NoKeyringFile
	if files.DataDir != "" {
		_, err := os.Stat(keyring)
		noKeyring = errors.Is(err, fs.ErrNotExist)
	}
	switch {
	case p.config.SendsUnencrypted:
		s.KeyDoubt = "the agent is part-way into encryption"
	case source != keyring && !noKeyring:
		s.KeyDoubt = "the keyring in the agent's data directory, which overrides encrypt, could not be read"
	case len(keys) == 0 && (!p.config.Complete || files.Encrypt != ""):
		s.KeyDoubt = "the agent's files have no gossip key, though its command line or auto_config may give it one"
	}
	if s.KeyDoubt != "" && p.config.GossipKeyFile != "" {
		if given, problem := gossip.NewKeySource(ctx, p.config.GossipKeyFile, files.DataDir, files.Encrypt); problem == nil {
			keys, _, _ = given.Find(ctx, cluster.LAN, "")
		} else {
			s.KeyDoubt += ", and " + problem.Message
		}
	}
	p.prober.Keys = keys
}
