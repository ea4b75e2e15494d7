package join

// tally counts a round's addresses by what was found.
type tally struct {
	self     int
	members  int // other alive members, and aliases
	peers    int // Raft peers that are not among those
	former   int // failed or left members
	waysBack int
	outside  int
	fresh    int // not stale

	refusal        Reason // the one to report, if any address was refused
	refusedForGood int
}

func (o *observation) count(findings []finding) tally {
	var t tally
	for i, f := range findings {
		if !o.addresses[i].stale {
			t.fresh++
		}
		switch f.state {
		case StateSelf:
			t.self++
		case StateMember, StateAlias:
			t.members++
		case StateWayBack:
			t.waysBack++
		case StateRefused:
			t.addRefusal(f.reason)
		default:
		}
		if !f.outside() {
			continue
		}
		t.outside++
		if f.peer {
			t.peers++
		}
		if f.member != nil {
			t.former++
		}
	}
	return t
}

// addRefusal keeps the least of the reasons, so that the one reported does not
// depend on the shuffle.
func (t *tally) addRefusal(reason Reason) {
	if t.refusal == "" || reason < t.refusal {
		t.refusal = reason
	}
	if reason.isForGood() {
		t.refusedForGood++
	}
}

// hasMatch is step 1's test of the addresses.
func (o *observation) hasMatch(t tally) bool {
	// Raft finds its peers from its own log, even on a server that is alone in gossip.
	alone := o.self != nil && o.self.LAN.Members == 1
	return t.members > 0 || t.peers > 0 && o.hasLeader() && !alone || o.anyServerCounts()
}

// anyServerCounts reports whether --require server has found its match.
func (o *observation) anyServerCounts() bool {
	if o.Require != RequireServer || len(o.addresses) == 0 {
		return false
	}
	if o.hasLeader() && (o.self != nil && !o.self.isServer() || o.self == nil && !o.mayBeSolePeer()) {
		return true // the leader is another server, and no member list is needed to know it
	}
	return o.roster != nil && o.self != nil && len(o.roster.servers) > 0
}

func (o *observation) meetsRequirement(t tally) bool {
	if o.Require == RequireAll {
		return t.outside == 0 && o.incomplete == 0 && o.resolving == 0
	}
	return t.self+t.members >= int(o.Require)
}
