package consulapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// prepareDecoding has encoding/json study the replies that every check reads. It does so at a type's
// first use, which takes as long as a request, so it is best done while the agent is working on the first.
var prepareDecoding = sync.OnceFunc(func() {
	go func() {
		_ = json.Unmarshal([]byte(`{"DebugConfig":{}}`), new(selfReply))
		_ = json.Unmarshal([]byte(`{}`), new(nodeReply))
		_ = json.Unmarshal([]byte(`{"Definition":{}}`), new(api.HealthCheck))
	}()
})

type selfReply struct {
	Config struct{ Version string }
	Member api.AgentMember
	Meta   map[string]string
	Stats  struct {
		LAN    serfStats `json:"serf_lan"`
		WAN    serfStats `json:"serf_wan"`
		Agent  struct{ Services, Checks string }
		Consul struct {
			ACL          string
			KnownServers string `json:"known_servers"`
			Leader       string `json:"leader_addr"`
		}
		Raft struct {
			Configuration string `json:"latest_configuration"`
			LastIndex     string `json:"last_log_index"`
			Term          string `json:"term"`
			CommitIndex   string `json:"commit_index"`
		}
	}
	DebugConfig debugConfig
}

type serfStats struct {
	Members   string `json:"members"`
	Failed    string `json:"failed"`
	Left      string `json:"left"`
	EventTime string `json:"event_time"`
	QueryTime string `json:"query_time"`
	Encrypted string `json:"encrypted"`
}

// debugConfig is not a promise of Consul's, so any of it may be missing.
type debugConfig struct {
	DataDir                                string
	SerfBindAddrLAN, SerfBindAddrWAN       string
	SerfAdvertiseAddrWAN                   string
	RetryJoinLAN, RetryJoinWAN             []string
	StartJoinAddrsLAN, StartJoinAddrsWAN   []string
	DisableKeyringFile                     bool
	ConnectMeshGatewayWANFederationEnabled bool
	EncryptVerifyOutgoing                  *bool
	StaticRuntimeConfig                    struct{ EncryptVerifyOutgoing *bool } // its place in later versions

	DNSAddrs     []string
	DNSDomain    string
	RPCRateLimit float64

	AutopilotRedundancyZoneTag string

	rpcTLS            // before Consul 1.12
	VerifyIncomingRPC bool
	TLS               struct{ InternalRPC rpcTLS }
	AutoEncryptTLS    bool
	AutoConfig        struct{ Enabled bool }
}

type rpcTLS struct {
	CAFile, CAPath, CertFile string
	VerifyOutgoing           *bool
	VerifyIncoming           bool
}

func (r *selfReply) runtime() cluster.Runtime {
	d := &r.DebugConfig
	run := cluster.Runtime{Domain: d.DNSDomain, LimitsRPC: d.RPCRateLimit > 0 && d.RPCRateLimit < math.MaxFloat64}
	run.InRedundancyZone = r.Meta[d.AutopilotRedundancyZoneTag] != ""
	run.Services, _ = strconv.Atoi(r.Stats.Agent.Services)
	run.Checks, _ = strconv.Atoi(r.Stats.Agent.Checks)
	for _, listener := range d.DNSAddrs {
		if addr, isUDP := strings.CutPrefix(listener, "udp://"); isUDP && !run.DNS.IsValid() {
			run.DNS = parseAddrPort(addr)
		}
	}
	if rpc := cmp.Or(d.TLS.InternalRPC, d.rpcTLS); rpc.VerifyOutgoing != nil {
		run.TLS = &cluster.RuntimeTLS{
			HasCA: rpc.CAFile+rpc.CAPath != "", HasCertificate: rpc.CertFile != "",
			VerifyOutgoing: *rpc.VerifyOutgoing, VerifyIncoming: rpc.VerifyIncoming || d.VerifyIncomingRPC,
			Auto: d.AutoEncryptTLS || d.AutoConfig.Enabled,
		}
	}
	return run
}

func (d *debugConfig) sendsClear() bool {
	encrypts := cmp.Or(d.StaticRuntimeConfig.EncryptVerifyOutgoing, d.EncryptVerifyOutgoing)
	return encrypts != nil && !*encrypts
}

// UnmarshalJSON passes over fields whose type a later Consul has changed.
func (d *debugConfig) UnmarshalJSON(text []byte) error {
	type fields debugConfig
	err := json.Unmarshal(text, (*fields)(d))
	if _, changedType := errors.AsType[*json.UnmarshalTypeError](err); changedType {
		return nil
	}
	return err
}

func (r *selfReply) self() cluster.Self {
	debug := &r.DebugConfig
	self := cluster.Self{Member: memberOf(&r.Member), Version: r.Config.Version, DataDir: debug.DataDir}
	self.LAN = r.Stats.LAN.gossip(self.Addr, debug.SerfBindAddrLAN, slices.Concat(debug.RetryJoinLAN, debug.StartJoinAddrsLAN))
	if self.IsServer() && (r.Stats.WAN.Members != "" || self.WANPort != 0) {
		advertise := parseAddrPort(debug.SerfAdvertiseAddrWAN)
		if !advertise.IsValid() {
			advertise = netip.AddrPortFrom(self.Addr.Addr(), self.WANPort)
		}
		self.WAN = r.Stats.WAN.gossip(advertise, debug.SerfBindAddrWAN, slices.Concat(debug.RetryJoinWAN, debug.StartJoinAddrsWAN))
		self.WAN.SendsClear, self.WAN.ViaMeshGateways = debug.sendsClear(), debug.ConnectMeshGatewayWANFederationEnabled
	}
	self.LAN.SendsClear, self.NoKeyringFile = debug.sendsClear(), debug.DisableKeyringFile
	self.ACLs, self.RaftPeers = r.Stats.Consul.ACL != "disabled", parseRaftPeers(r.Stats.Raft.Configuration)
	self.Term, _ = strconv.ParseUint(r.Stats.Raft.Term, 10, 64)
	self.LastIndex, _ = strconv.ParseUint(r.Stats.Raft.LastIndex, 10, 64)
	self.CommitIndex, _ = strconv.ParseUint(r.Stats.Raft.CommitIndex, 10, 64)
	self.KnownServers, _ = strconv.Atoi(r.Stats.Consul.KnownServers)
	self.Leader, self.Runtime = parseAddrPort(r.Stats.Consul.Leader), r.runtime()
	return self
}

// parseRaftPeers reads a configuration as Go prints it: [{Suffrage:Voter ID:x Address:y} ...].
func parseRaftPeers(text string) []cluster.RaftPeer {
	var peers []cluster.RaftPeer
	for entry := range strings.SplitSeq(strings.Trim(text, "[]{}"), "} {") {
		var suffrage, id, addr string
		if _, err := fmt.Sscanf(entry, "Suffrage:%s ID:%s Address:%s", &suffrage, &id, &addr); err == nil {
			peers = append(peers, cluster.RaftPeer{ID: id, Addr: parseAddrPort(addr), Voter: suffrage == "Voter"})
		}
	}
	return peers
}

func (s serfStats) gossip(advertise netip.AddrPort, bind string, retryJoin []string) cluster.Gossip {
	g := cluster.Gossip{Advertise: advertise, Bind: parseAddrPort(bind), Encrypted: s.Encrypted == "true", RetryJoin: retryJoin}
	// Zero stands for a figure that the agent does not give.
	g.Members, _ = strconv.Atoi(s.Members)
	g.Failed, _ = strconv.Atoi(s.Failed)
	g.Left, _ = strconv.Atoi(s.Left)
	g.EventClock, _ = strconv.ParseUint(s.EventTime, 10, 64)
	g.QueryClock, _ = strconv.ParseUint(s.QueryTime, 10, 64)
	return g
}

// parseAddrPort gives an invalid address for text that is none.
func parseAddrPort(text string) netip.AddrPort {
	addr, _ := netip.ParseAddrPort(strings.TrimPrefix(text, "tcp://"))
	return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())
}
