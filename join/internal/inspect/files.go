package inspect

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

const maxStateFileBytes = 1 << 20

// selfFromFiles works out who an agent is without its API. What its files don't say stays empty. node may be nil.
func selfFromFiles(ctx context.Context, files cluster.Configured, node *cluster.NodeSettings) *cluster.Self {
	self := &cluster.Self{DataDir: files.DataDir}
	if node == nil {
		return self
	}
	self.Member = cluster.Member{Name: node.Name, Datacenter: node.Datacenter, Role: report.RoleClient}
	if node.Server {
		self.Role = report.RoleServer
	}
	id := cmp.Or(node.ID, readStateFile(ctx, files.DataDir, "node-id"))
	self.ID = strings.ToLower(strings.TrimSpace(id)) // as Consul reads it
	for _, pool := range []cluster.Pool{cluster.LAN, cluster.WAN} {
		own, port := self.In(pool), files.TargetPort(0, nil, pool)
		own.Bind = netip.AddrPortFrom(node.Bind, port)
		own.Advertise = netip.AddrPortFrom(cmp.Or(node.Advertise, node.Bind), port)
	}
	self.Addr = self.LAN.Advertise
	return self
}

// readStateFile gives nothing for a file that is missing, or closed to this user.
func readStateFile(ctx context.Context, dataDir, name string) string {
	if dataDir == "" {
		return ""
	}
	file, _ := textfile.Read(ctx, filepath.Join(dataDir, name), maxStateFileBytes)
	return file.Text
}

func keyringIn(dataDir string) string { return filepath.Join(dataDir, "serf", "local.keyring") }
