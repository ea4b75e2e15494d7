package consulconfig

import (
	"cmp"
	"context"
	"net/netip"
	"strings"
	"time"
)

// Node is what the files say of the node itself. What they don't set is zero,
// and not Consul's default: the agent's command line may set it.
type Node struct {
	Name, ID, Datacenter string
	Server               bool
	Bind, Advertise      netip.Addr // of LAN gossip
	// AutoTLS is set where auto_encrypt or auto_config gives a client its certificate.
	AutoTLS           bool
	AutoConfig        bool
	AutoConfigServers []string
	RPCPort           uint16
	RejoinAgeMax      time.Duration
}

// LoadNode is apart from Load, because an address template can run a program,
// which most commands have no need to wait for.
func LoadNode(ctx context.Context, paths []Path) (Node, error) {
	s, err := readAll(ctx, paths)
	if err != nil {
		return Node{}, err
	}
	node := Node{
		Name: s.text(keyNodeName).Value, ID: strings.ToLower(s.text(keyNodeID).Value), Datacenter: strings.ToLower(s.text(keyDatacenter).Value),
		Server: s.isOn(keyServer), AutoTLS: s.isOn(keyAutoEncrypt) || s.isOn(keyAutoConfig),
		Bind: cmp.Or(s.address(ctx, keySerfLANAddr), s.address(ctx, keyBindAddr)), Advertise: s.address(ctx, keyAdvertiseAddr),
	}
	if node.AutoConfig, node.RPCPort = s.isOn(keyAutoConfig), s.port(keyRPCPort).Value; node.AutoConfig {
		for _, server := range s.lists[keyAutoConfigServers] {
			node.AutoConfigServers = append(node.AutoConfigServers, server.Value)
		}
	}
	node.RejoinAgeMax, _ = time.ParseDuration(s.text(keyRejoinAgeMax).Value)
	return node, nil
}

// address is invalid unless the setting gives exactly one.
func (s settings) address(ctx context.Context, k key) netip.Addr {
	ctx, cancel := context.WithTimeout(ctx, templateTimeout)
	defer cancel()
	words, _ := s.scalars[k].expand(ctx)
	ip, _ := netip.ParseAddr(strings.Trim(strings.Join(words, " "), "[]"))
	return ip.Unmap()
}
