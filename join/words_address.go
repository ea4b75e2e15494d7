package join

import (
	"fmt"
	"net/netip"
)

// describe puts a finding into words.
func (r *round) describe(addr netip.AddrPort, f finding) string {
	var words string
	switch f.state {
	case StateSelf:
		if f.member != nil {
			return f.member.Name + ", of this agent's own datacenter"
		}
		return "this agent"
	case StateMember:
		return fmt.Sprintf("member %s, an alive %s", f.member.Name, f.member.Role)
	case StatePeer:
		return "a Raft peer"
	case StateAlias:
		return "an alias: another way into this agent's pool"
	case StateWayBack:
		if r.Pool == WAN {
			return "leads back to this agent's own datacenter"
		}
		return "leads back to this agent"
	case StateJoinable:
		words = "joinable"
		if s := r.sights[addr]; !s.readable() {
			words += ", though " + describeSight(s)
		}
	case StateRefused:
		words = r.describeRefusal(addr, f)
	case StateUnreachable:
		words = f.cause.Message
	case StateWaiting:
		words = r.describeWaiting(addr, f)
	default:
		return "not looked at"
	}

	if f.member != nil {
		words += fmt.Sprintf(" (member %s, %s)", f.member.Name, f.member.Status)
	}
	if use := r.usualUse(addr.Port()); use != "" && f.state != StateJoinable {
		words += fmt.Sprintf("; port %d is usually %s", addr.Port(), use)
	}
	return words
}

func (r *round) describeRefusal(addr netip.AddrPort, f finding) string {
	if f.cause != nil {
		return f.cause.Message
	}
	s := r.sights[addr]
	switch f.reason {
	case ReasonWrongPool:
		if !s.readable() {
			return fmt.Sprintf("it is on the %s pool's port, and %s", r.Pool.other().label(), describeSight(s))
		}
		return fmt.Sprintf("it is a %s pool, not a %s one", r.Pool.other().label(), r.Pool.label())
	case ReasonWrongDatacenter:
		return fmt.Sprintf("it is in datacenter %s, and this agent in %s", s.otherDatacenter, r.self.Datacenter)
	case ReasonNameConflict:
		return fmt.Sprintf("the name %s is already alive there, at %s", f.culprit.Name, f.culprit.Addr)
	case ReasonNodeIDConflict:
		return fmt.Sprintf("this agent's node ID is already alive there, as %s at %s", f.culprit.Name, f.culprit.Addr)
	case ReasonWouldMerge:
		if f.culprit == nil {
			return "it was found to be another cluster, and this agent's own servers may only be paused"
		}
		return fmt.Sprintf("it is another cluster, with %s, and a join would merge the two", count(len(s.servers), "server", "servers"))
	case ReasonServersPaused:
		return fmt.Sprintf("it is another cluster, and this agent's own server %s at %s may only be paused", f.culprit.Name, f.culprit.Addr)
	case ReasonUnconfirmed:
		return "it may be another cluster: " + describeSight(s)
	default:
		return "it gossips, but not as Consul does"
	}
}

func (r *round) describeWaiting(addr netip.AddrPort, f finding) string {
	_, tried := r.joins[addr]
	switch s := r.sights[addr]; {
	case f.reason == ReasonStale:
		return "from an earlier answer, so it is not joined"
	case f.reason == ReasonUnsure:
		return "held back until it is clear whether this agent's cluster works"
	case tried || s.readable():
		return "joined, but its pool does not list this agent yet"
	default:
		return "held back: " + describeSight(s)
	}
}

// describeSight says what is at an address, as in "s1, a server of dc2, in a pool of 41".
func describeSight(s *sight) string {
	switch {
	case s.dialErr != nil:
		return s.dialErr.Message
	case s.noKey:
		return "its pool can't be read without the gossip key"
	case s.readErr != nil:
		return fmt.Sprintf("its pool can't be read (%s)", s.readErr.Message)
	case s.notConsul:
		return fmt.Sprintf("a gossip pool of %d that is not Consul's", s.alive)
	}
	pool := "pool"
	if s.wan {
		pool = "WAN pool"
	}
	if s.host != nil {
		return fmt.Sprintf("%s, a %s of %s, in a %s of %d", s.host.Name, s.host.Role, s.host.Datacenter, pool, s.alive)
	}
	words := fmt.Sprintf("a way into a %s of %d", pool, s.alive)
	if len(s.servers) > 0 {
		words += fmt.Sprintf(", with server %s of %s", s.servers[0].Name, s.servers[0].Datacenter)
	}
	return words
}

// usualUse names what Consul has on a port by default, unless that is this pool's gossip.
func (r *round) usualUse(port uint16) string {
	switch port {
	case r.ownPort(r.Pool):
		return ""
	case r.Pool.other().defaultPort():
		return r.Pool.other().label() + " gossip"
	case 8300:
		return "Consul's server RPC"
	case 8500:
		return "Consul's HTTP API"
	case 8501:
		return "Consul's HTTPS API"
	case 8502, 8503:
		return "Consul's gRPC API"
	case 8600:
		return "Consul's DNS"
	}
	return ""
}
