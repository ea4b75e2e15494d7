package cluster

import (
	"cmp"
	"path/filepath"

	"github.com/consul-join/consul-join/join/agent"
)

// In these, what the running agent says beats what its files say. self is nil where it says nothing.

// OwnPort gives the agent's gossip port for a pool, or zero if it is not known.
func OwnPort(profile *agent.Profile, self *Self, pool Pool) uint16 {
	configured := profile.Ports.LAN
	if pool == WAN {
		configured = profile.Ports.WAN
	}
	if self == nil {
		return configured
	}
	own := self.In(pool)
	return cmp.Or(own.Bind.Port(), own.Advertise.Port(), configured)
}

// TargetPort gives the port for targets that have none. chosen is the user's, or zero.
func TargetPort(profile *agent.Profile, chosen uint16, self *Self, pool Pool) uint16 {
	return cmp.Or(chosen, OwnPort(profile, self, pool), UsualPort(pool))
}

// DataDirOf gives the agent's data directory. Its own word does not count if it is relative to where it runs.
func DataDirOf(profile *agent.Profile, self *Self) string {
	if self != nil && filepath.IsAbs(self.DataDir) {
		return self.DataDir
	}
	return profile.DataDir
}
