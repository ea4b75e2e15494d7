package preflight

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// isRunningAgent reports whether a member is the one that the start replaces, and so no clone.
func (s *start) isRunningAgent(m cluster.Member) bool {
	return s.running != nil && m.Name == s.running.Name && m.Addr == s.running.Addr
}

// checkStaysIn refuses a start that the running agent's own pool would turn down. At any other
// start a wrong key or datacenter harms nobody, but this one would cost the cluster a member.
func (v *vetting) checkStaysIn(ctx context.Context) checks.Result {
	const name = "restart"
	running := v.running
	if running == nil || running.IsAlone() {
		return checks.Result{}
	}
	if next := v.self.Datacenter; next != "" && !strings.EqualFold(next, running.Datacenter) {
		return checks.Failed(name, checks.NewError(report.CodeWrongDatacenter, next,
			fmt.Sprintf("%s runs in the datacenter %s, and would start in %s", running.Name, running.Datacenter, next),
			"set datacenter to "+running.Datacenter+" again"))
	}
	if v.changesGossipKey(ctx) {
		return checks.Failed(name, checks.NewError(report.CodeWrongGossipKey, running.Name,
			running.Name+" would start with a gossip key that its pool does not use, or without the one that it does",
			"put encrypt back as it was. To change the key, install and use the new one with consul keyring first"))
	}
	return checks.Passed(name, "nothing shows that %s would start with another datacenter or gossip key", running.Name)
}

// changesGossipKey tries the next start's key on the running agent, which does not show its own.
func (v *vetting) changesGossipKey(ctx context.Context) bool {
	own := v.running.LAN
	switch {
	case v.keyDoubt != "" || own.SendsClear:
		return false
	case own.Encrypted != (len(v.prober.Keys) > 0):
		return true
	}
	addr := own.Bind // a NAT may not turn the advertised address back
	if !addr.IsValid() {
		addr = own.Advertise
	} else if addr.Addr().IsUnspecified() {
		addr = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), addr.Port())
	}
	return own.Encrypted && v.prober.Look(ctx, addr).Outcome == cluster.LookOtherKey
}
