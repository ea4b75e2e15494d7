package cluster

import (
	"cmp"
	"path/filepath"
)

// Configured holds settings from the agent's configuration files.
type Configured struct {
	LANPort, WANPort uint16
	DataDir          string
	Encrypt          string // a secret
	RPC              RPCSettings
}

// RPCSettings say how the agent secures its connections to the servers, so
// that they can be asked in the same way. The zero value asks in the clear.
type RPCSettings struct {
	CAFile, CAPath    string
	CertFile, KeyFile string

	VerifyOutgoing, VerifyServerHostname bool
	// Domain ends a server's name, server.DATACENTER.DOMAIN. Empty means "consul".
	Domain string
}

// RPCAccess is what is known of how an agent calls the servers.
type RPCAccess struct {
	RPCSettings
	Known   bool // the agent's files were read
	AutoTLS bool // it holds a certificate that is in no file
}

// Access takes a nil node where the agent's files were not read.
func (c Configured) Access(node *NodeSettings) RPCAccess {
	return RPCAccess{RPCSettings: c.RPC, Known: node != nil, AutoTLS: node != nil && node.AutoTLS && !node.Server}
}

// OwnPort gives the agent's gossip port for a pool, or zero if it is not known. self may be nil.
func (c Configured) OwnPort(self *Self, pool Pool) uint16 {
	configured := c.LANPort
	if pool == WAN {
		configured = c.WANPort
	}
	if self == nil {
		return configured
	}
	own := self.In(pool)
	return cmp.Or(own.Bind.Port(), own.Advertise.Port(), configured)
}

// TargetPort gives the port for targets that have none. chosen is the user's, or zero.
func (c Configured) TargetPort(chosen uint16, self *Self, pool Pool) uint16 {
	return cmp.Or(chosen, c.OwnPort(self, pool), UsualPort(pool))
}

// DataDirOf gives an agent's data directory. Its own word counts unless that is relative to where it runs.
func (c Configured) DataDirOf(self *Self) string {
	if filepath.IsAbs(self.DataDir) {
		return self.DataDir
	}
	return c.DataDir
}
