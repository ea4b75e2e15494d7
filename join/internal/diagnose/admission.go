package diagnose

import (
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Admission says why a pool that was read would be the wrong one for an agent,
// or nil. It passes over whatever is not known of the agent.
func Admission(self *cluster.Self, kind cluster.Pool, look cluster.Look) *cluster.Error {
	var alive, wanLike int
	for i := range look.Members {
		if m := &look.Members[i]; m.Alive() {
			if alive++; m.IsServer() && m.WANPort == 0 && strings.HasSuffix(m.Name, "."+m.Datacenter) {
				wanLike++
			}
		}
	}
	if isWAN := 2*wanLike > alive; alive > 0 && isWAN != (kind == cluster.WAN) {
		return cluster.Fail(cluster.ReasonWrongPool, "it is a %s pool", strings.ToUpper(cluster.OtherPool(kind).String()))
	}
	for i := range look.Members {
		m := &look.Members[i]
		sameName := strings.EqualFold(m.Name, self.NameIn(kind))
		switch {
		case !m.Alive():
		case kind == cluster.LAN && self.Datacenter != "" && m.Datacenter != "" && m.Datacenter != self.Datacenter:
			return cluster.Fail(cluster.ReasonWrongDatacenter, "it is in datacenter %s, and this agent in %s", m.Datacenter, self.Datacenter)
		case self.Name == "" || self.ID == "" || m.Addr.Addr() == self.Addr.Addr():
		case sameName && m.ID != self.ID:
			return cluster.Fail(cluster.ReasonNameConflict, "the name %s is already alive there, at %s", m.Name, m.Addr)
		case !sameName && m.ID == self.ID:
			return cluster.Fail(cluster.ReasonNodeIDConflict, "this agent's node ID is already alive there, as %s at %s", m.Name, m.Addr)
		}
	}
	return nil
}
