package cluster

import (
	"net/netip"
	"strconv"
)

// Tags are the tags that the rule needs, as both the agent's API and a
// pool's gossip carry them.
type Tags struct {
	Role       string `json:"role"          codec:"role"`
	Datacenter string `json:"dc"            codec:"dc"`
	ID         string `json:"id"            codec:"id"`
	Expect     string `json:"expect"        codec:"expect"`
	Bootstrap  string `json:"bootstrap"     codec:"bootstrap"`
	RPCPort    string `json:"port"          codec:"port"`
	WANPort    string `json:"wan_join_port" codec:"wan_join_port"`
}

// Member makes the member that has these tags.
func (t Tags) Member(name string, addr netip.AddrPort, status Status) Member {
	m := Member{Name: name, ID: t.ID, Datacenter: t.Datacenter, Addr: addr, Status: status}
	switch t.Role {
	case "node":
		m.Role = RoleClient
	case "consul":
		m.Role = RoleServer
		m.Expect, m.Bootstrap = int(tagNumber(t.Expect)), t.Bootstrap != ""
		m.RPCPort, m.WANPort = tagNumber(t.RPCPort), tagNumber(t.WANPort)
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
