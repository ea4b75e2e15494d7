package consulapi

import (
	"cmp"
	"context"
)

// UsesTLS reports whether the running agent may use TLS towards the servers.
// It goes by DebugConfig, so a later Consul may not say.
func (c *Client) UsesTLS(ctx context.Context) (uses, said bool) {
	type rpcTLS struct {
		CAFile, CAPath string
		VerifyOutgoing *bool
	}
	var self struct {
		DebugConfig struct {
			rpcTLS         // before Consul 1.12
			TLS            struct{ InternalRPC rpcTLS }
			AutoEncryptTLS bool
			AutoConfig     struct{ Enabled bool }
		}
	}
	if c.get(ctx, "/v1/agent/self", nil, &self) != nil {
		return false, false
	}
	config := &self.DebugConfig
	rpc := cmp.Or(config.TLS.InternalRPC, config.rpcTLS)
	if rpc.VerifyOutgoing == nil {
		return false, false
	}
	return *rpc.VerifyOutgoing || rpc.CAFile+rpc.CAPath != "" || config.AutoEncryptTLS || config.AutoConfig.Enabled, true
}
