package consulconfig

import (
	"cmp"
	"context"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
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

	// AgentTokenSetting gives the agent its own token.
	AgentTokenSetting string
	// RegistrationToken is for the services and checks in the files that have none.
	RegistrationToken Value[string]
	LogFile           string
	// Ports are those that it listens on. An address that is not set is 0.0.0.0.
	Ports []Port
	// PicksAddress is set where Consul must find the one private IPv4 address to advertise.
	PicksAddress bool
	// KeyPairs are the certificates with their keys, and Authorities the CA files, for all protocols.
	KeyPairs    [][2]string
	Authorities []string
}

// Port is one place where the agent listens, and the settings that choose it.
type Port struct {
	Addr                 netip.AddrPort
	Setting, AddrSetting string
	UDP                  bool // as well as TCP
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
	node.RegistrationToken, node.LogFile = s.text(keyRegistrationToken), s.text(keyLogFile).Value
	if !filepath.IsAbs(node.LogFile) && node.LogFile != "" && s.workDir != "" {
		node.LogFile = s.workDir + string(filepath.Separator) + node.LogFile // a final slash has a meaning
	}
	if node.AgentTokenSetting = string(keyAgentToken); s.text(keyAgentToken).Value == "" {
		node.AgentTokenSetting = string(keyDefaultToken)
	}
	node.Ports = s.ports(ctx, node.Server)
	node.PicksAddress = s.text(keyAdvertiseAddr).Value == "" && cmp.Or(s.text(keyBindAddr).Value, "0.0.0.0") == "0.0.0.0"
	for _, own := range [][3]key{{keyRPCCAFile, keyRPCCertFile, keyRPCKeyFile},
		{keyHTTPSCAFile, keyHTTPSCertFile, keyHTTPSKeyFile}} {
		if ca := s.tlsFile(own[0], keyCAFile).Value; ca != "" && !slices.Contains(node.Authorities, ca) {
			node.Authorities = append(node.Authorities, ca)
		}
		pair := [2]string{s.tlsFile(own[1], keyCertFile).Value, s.tlsFile(own[2], keyKeyFile).Value}
		if pair[0] != "" && pair[1] != "" && !slices.Contains(node.KeyPairs, pair) {
			node.KeyPairs = append(node.KeyPairs, pair)
		}
	}
	return node, nil
}

func (s settings) ports(ctx context.Context, server bool) (ports []Port) {
	for _, p := range []struct {
		port, ownAddr, addr key
		usual               int
		udp, used           bool
	}{
		{keySerfLANPort, keySerfLANAddr, keyBindAddr, 8301, true, true},
		{keySerfWANPort, "", keyBindAddr, 8302, true, server},
		{keyRPCPort, "", keyBindAddr, 8300, false, server},
		{keyHTTPPort, keyHTTPAddr, keyClientAddr, defaultHTTPPort, false, true},
		{keyHTTPSPort, keyHTTPSAddr, keyClientAddr, 0, false, true},
		{keyDNSPort, keyDNSAddr, keyClientAddr, 8600, true, true},
	} {
		number, err := strconv.ParseUint(cmp.Or(s.text(p.port).Value, strconv.Itoa(p.usual)), 10, 16)
		if err != nil || number == 0 || !p.used {
			continue
		}
		words := []string{map[key]string{keyBindAddr: "0.0.0.0", keyClientAddr: "127.0.0.1"}[p.addr]}
		if s.text(p.ownAddr).Value != "" {
			p.addr = p.ownAddr
		}
		if s.text(p.addr).Value != "" {
			words = s.words(ctx, p.addr)
		}
		for _, word := range words {
			if ip, err := netip.ParseAddr(strings.Trim(word, "[]")); err == nil {
				ports = append(ports, Port{netip.AddrPortFrom(ip.Unmap(), uint16(number)), string(p.port), string(p.addr), p.udp})
			}
		}
	}
	return ports
}

func (s settings) words(ctx context.Context, k key) []string {
	ctx, cancel := context.WithTimeout(ctx, templateTimeout)
	defer cancel()
	words, _ := s.scalars[k].expand(ctx)
	return words
}

// address is invalid unless the setting gives exactly one.
func (s settings) address(ctx context.Context, k key) netip.Addr {
	ip, _ := netip.ParseAddr(strings.Trim(strings.Join(s.words(ctx, k), " "), "[]"))
	return ip.Unmap()
}
