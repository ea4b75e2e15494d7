package cluster

import (
	"net/netip"
	"strconv"

	"github.com/consul-join/consul-join/join/report"
)

// Tags are the tags that the rule needs, as both the agent's API and a
// pool's gossip carry them.
type Tags struct {
	Role        string `json:"role"          codec:"role"`
	Datacenter  string `json:"dc"            codec:"dc"`
	ID          string `json:"id"            codec:"id"`
	Expect      string `json:"expect"        codec:"expect"`
	Bootstrap   string `json:"bootstrap"     codec:"bootstrap"`
	RPCPort     string `json:"port"          codec:"port"`
	WANPort     string `json:"wan_join_port" codec:"wan_join_port"`
	Build       string `json:"build"         codec:"build"`
	UseTLS      string `json:"use_tls"       codec:"use_tls"`
	ReadReplica string `json:"read_replica"  codec:"read_replica"`
	NonVoter    string `json:"nonvoter"      codec:"nonvoter"` // a read replica, before Consul 1.9
	Segment     string `json:"segment"       codec:"segment"`
	Partition   string `json:"ap"            codec:"ap"`
}

// Member makes the member that has these tags.
func (t Tags) Member(name string, addr netip.AddrPort, status Status) Member {
	m := Member{Name: name, ID: t.ID, Datacenter: t.Datacenter, Addr: addr, Status: status, Build: t.Build}
	switch {
	case t.Partition != "" && t.Partition != "default":
		m.Subpool = "partition " + t.Partition
	case t.Segment != "":
		m.Subpool = "segment " + t.Segment
	}
	switch t.Role {
	case "node":
		m.Role = report.RoleClient
	case "consul":
		m.Role = report.RoleServer
		m.Expect, m.Bootstrap = int(tagNumber(t.Expect)), t.Bootstrap != ""
		m.RPCPort, m.WANPort = tagNumber(t.RPCPort), tagNumber(t.WANPort)
		m.ReadReplica, m.UseTLS = t.ReadReplica != "" || t.NonVoter != "", t.UseTLS != ""
	}
	return m
}

// tagNumber gives zero for a tag that is missing or malformed.
func tagNumber(tag string) uint16 {
	number, err := strconv.ParseUint(tag, 10, 16)
	if err != nil {
		return 0
	}
	return uint16(number)
}
