package agent

import (
	"cmp"
	"context"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
)

// Settings are what an agent's flags and files say, merged as Consul merges them.
// What they don't set is zero, and not Consul's default.
type Settings struct {
	Name, ID, Datacenter string
	// InPartition is set for an agent in an admin partition other than the default.
	InPartition bool
	Server      bool
	// ElectsItself is bootstrap, bootstrap_expect = 1, or -dev.
	ElectsItself bool
	// Dev is -dev: the agent keeps neither a Raft log nor a Serf snapshot, even if it has a DataDir.
	Dev     bool
	DataDir string

	// Bind and Advertise are the addresses of LAN gossip.
	Bind, Advertise netip.Addr
	Ports           Ports
	Gossip          Gossip

	RetryJoin, RetryJoinWAN JoinList
	// JoinFile names a [JoinFile] among the agent's files, and Written has its addresses. They are not in RetryJoin.
	JoinFile string
	Written  []netip.AddrPort
	// RejoinAfterLeave has the agent dial the members in its Serf snapshot even after a leave.
	RejoinAfterLeave bool
	// RejoinAgeMax is server_rejoin_age_max.
	RejoinAgeMax time.Duration

	// AutoEncrypt is auto_encrypt.tls: the servers give this client its certificate.
	AutoEncrypt bool
	// AutoConfig is set where AutoConfigServers give it its gossip key too.
	// They are at Ports.RPC, unless they name a port.
	AutoConfig        bool
	AutoConfigServers JoinList

	API    API
	RPC    RPC
	Tokens Tokens
	// Definitions are the services and checks in the files.
	Definitions []Definition

	Origins Origins
}

// Ports has zero for a port that is not set, or is disabled.
type Ports struct{ LAN, WAN, RPC uint16 }

// Gossip is how the agent encrypts its gossip.
type Gossip struct {
	// Key is encrypt. A keyring in the data directory overrides it, unless NoKeyringFile is set.
	Key           Secret
	NoKeyringFile bool
	// SendsUnencrypted is encrypt_verify_outgoing = false.
	SendsUnencrypted bool
}

// Origins names the file that gave each of some settings, or else "the agent's command line".
type Origins struct {
	DataDir, LANPort, WANPort, GossipKey string
	RecoveryToken, OwnToken              string
	APIAddress, ServerName               string
	API, RPC                             TLSFiles
}

// interpret fills in the settings from the merged configuration.
func (p *Profile) interpret(ctx context.Context) {
	c, from := p.config, &p.Origins
	p.Name = c.Get(consulconfig.NodeName).Value
	p.ID = strings.ToLower(c.Get(consulconfig.NodeID).Value)
	p.Datacenter = strings.ToLower(c.Get(consulconfig.Datacenter).Value)
	p.InPartition = cmp.Or(c.Get(consulconfig.Partition).Value, "default") != "default"
	p.Server = c.Get(consulconfig.Server).On()
	p.Dev = c.Get(consulconfig.Dev).On()
	p.ElectsItself = p.Dev || c.Get(consulconfig.Bootstrap).On() || c.Get(consulconfig.BootstrapExpect).Value == "1"
	p.DataDir, from.DataDir = valueAndFile(c.Path(consulconfig.DataDir))

	p.Ports.LAN, from.LANPort = portAndFile(c.Get(consulconfig.SerfLANPort))
	p.Ports.WAN, from.WANPort = portAndFile(c.Get(consulconfig.SerfWANPort))
	p.Ports.RPC = c.Get(consulconfig.RPCPort).Port()
	p.Gossip.Key, from.GossipKey = secretAndFile(c.Get(consulconfig.Encrypt))
	p.Gossip.NoKeyringFile = c.Get(consulconfig.NoKeyringFile).On()
	verifyOutgoing, err := strconv.ParseBool(c.Get(consulconfig.EncryptOutgoing).Value)
	p.Gossip.SendsUnencrypted = err == nil && !verifyOutgoing

	p.RetryJoin, p.RetryJoinWAN = p.joinList(consulconfig.RetryJoin), p.joinList(consulconfig.RetryJoinWAN)
	p.JoinFile, p.Written = c.JoinFile, c.Written
	p.RejoinAfterLeave = c.Get(consulconfig.RejoinAfterLeave).On()
	p.RejoinAgeMax, _ = time.ParseDuration(c.Get(consulconfig.RejoinAgeMax).Value)

	p.AutoEncrypt, p.AutoConfig = c.Get(consulconfig.AutoEncrypt).On(), c.Get(consulconfig.AutoConfig).On()
	if p.AutoConfig {
		p.AutoConfigServers = p.joinList(consulconfig.AutoConfigServers)
	}

	p.interpretTLS()
	p.interpretTokens(ctx)
	p.interpretAPI(ctx)
	if !p.options.Quick { // an address template can run a program
		p.Bind = cmp.Or(p.oneAddress(ctx, consulconfig.SerfLANAddr), p.oneAddress(ctx, consulconfig.BindAddr))
		p.Advertise = p.oneAddress(ctx, consulconfig.AdvertiseAddr)
	}
}

func valueAndFile(s consulconfig.Setting) (value, file string) { return s.Value, s.File }

func secretAndFile(s consulconfig.Setting) (value Secret, file string) {
	return Secret(s.Value), s.File
}

func portAndFile(s consulconfig.Setting) (port uint16, file string) {
	if s.Port() == 0 {
		return 0, ""
	}
	return s.Port(), s.File
}

// addressWords gives nothing for a template that fails.
func (p *Profile) addressWords(ctx context.Context, k consulconfig.Key) []string {
	ctx, cancel := context.WithTimeout(ctx, consulconfig.TemplateTimeout)
	defer cancel()
	words, _ := p.config.Get(k).Words(ctx)
	return words
}

// oneAddress is invalid unless the setting gives exactly one.
func (p *Profile) oneAddress(ctx context.Context, k consulconfig.Key) netip.Addr {
	ip, _ := parseIP(strings.Join(p.addressWords(ctx, k), " "))
	return ip
}

func parseIP(word string) (netip.Addr, error) {
	ip, err := netip.ParseAddr(strings.Trim(word, "[]"))
	return ip.Unmap(), err
}
