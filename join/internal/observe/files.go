package observe

import (
	"cmp"
	"context"
	"net/netip"
	"path/filepath"
	"strings"

	"github.com/consul-join/consul-join/internal/textfile"
	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// MaxStateFileBytes bounds the small files that are read beside an agent.
const MaxStateFileBytes = 1 << 20

// SelfFromFiles works out who an agent is without its API. What its files don't say stays empty.
func SelfFromFiles(ctx context.Context, profile *agent.Profile) *cluster.Self {
	self := &cluster.Self{DataDir: profile.DataDir}
	if !profile.Known() {
		return self
	}
	self.Member = cluster.Member{Name: profile.Name, Datacenter: profile.Datacenter, Role: report.RoleClient}
	if profile.Server {
		self.Role = report.RoleServer
	}
	id := cmp.Or(profile.ID, ReadStateFile(ctx, profile.DataDir, "node-id"))
	self.ID = strings.ToLower(strings.TrimSpace(id)) // as Consul reads it
	for _, pool := range []cluster.Pool{cluster.LAN, cluster.WAN} {
		own, port := self.In(pool), cluster.TargetPort(profile, 0, nil, pool)
		own.Bind = netip.AddrPortFrom(profile.Bind, port)
		own.Advertise = netip.AddrPortFrom(cmp.Or(profile.Advertise, profile.Bind), port)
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
