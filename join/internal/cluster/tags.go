package cluster

import (
	"net/netip"
	"strconv"

	"github.com/consul-join/consul-join/join/report"
)

// Tags are the tags that the rule needs, as both the agent's API and a
// pool's gossip carry them.
type Tags struct {
	Role        string `codec:"role"`
	Datacenter  string `codec:"dc"`
	ID          string `codec:"id"`
	Expect      string `codec:"expect"`
	Bootstrap   string `codec:"bootstrap"`
	RPCPort     string `codec:"port"`
	WANPort     string `codec:"wan_join_port"`
	Build       string `codec:"build"`
	UseTLS      string `codec:"use_tls"`
	ReadReplica string `codec:"read_replica"`
	NonVoter    string `codec:"nonvoter"` // a read replica, before Consul 1.9
	Segment     string `codec:"segment"`
	Partition   string `codec:"ap"`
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
