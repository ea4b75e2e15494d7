package probe

import (
	"cmp"
	"context"
	"net/netip"
	"path/filepath"
	"strings"

	"github.com/consul-join/consul-join/internal/textfile"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// MaxStateFileBytes bounds the small files that are read beside an agent.
const MaxStateFileBytes = 1 << 20

// SelfFromFiles works out who an agent is without its API. What its files don't say stays empty. node may be nil.
func SelfFromFiles(ctx context.Context, files cluster.Configured, node *cluster.NodeSettings) *cluster.Self {
	self := &cluster.Self{DataDir: files.DataDir}
	if node == nil {
		return self
	}
	self.Member = cluster.Member{Name: node.Name, Datacenter: node.Datacenter, Role: report.RoleClient}
	if node.Server {
		self.Role = report.RoleServer
	}
	id := cmp.Or(node.ID, ReadStateFile(ctx, files.DataDir, "node-id"))
	self.ID = strings.ToLower(strings.TrimSpace(id)) // as Consul reads it
	for _, pool := range []cluster.Pool{cluster.LAN, cluster.WAN} {
		own, port := self.In(pool), files.TargetPort(0, nil, pool)
		own.Bind = netip.AddrPortFrom(node.Bind, port)
		own.Advertise = netip.AddrPortFrom(cmp.Or(node.Advertise, node.Bind), port)
	}
	self.Addr = self.LAN.Advertise
	return self
}

// ReadStateFile gives nothing for a file that is missing, or closed to this user.
func ReadStateFile(ctx context.Context, dataDir, name string) string {
	if dataDir == "" {
		return ""
	}
	file, _ := textfile.Read(ctx, filepath.Join(dataDir, name), MaxStateFileBytes)
	return file.Text
}

// KeyringIn gives the path of the LAN keyring in a data directory.
func KeyringIn(dataDir string) string { return filepath.Join(dataDir, "serf", "local.keyring") }
