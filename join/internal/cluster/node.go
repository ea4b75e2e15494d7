package cluster

import (
	"net/netip"
	"time"
)

// NodeSettings is what an agent's files say of the node, beside [Configured].
// Leave empty what they don't set: the agent's command line may.
type NodeSettings struct {
	Name, ID, Datacenter string
	Server               bool
	Bind, Advertise      netip.Addr
	// AutoTLS is set where auto_encrypt or auto_config gives a client its certificate.
	AutoTLS bool
	// AutoConfig is set where auto_config gives it its gossip key too, from
	// AutoConfigServers: the server_addresses, which are at RPCPort unless they name one.
	AutoConfig        bool
	AutoConfigServers []string
	RPCPort           uint16 // ports.server
	// RejoinAgeMax is server_rejoin_age_max. Zero means Consul's seven days.
	RejoinAgeMax time.Duration
}
