package cluster

import "slices"

// View is the evidence that the judge takes: one LAN pool, and its servers' Raft, as far as each is known.
// It comes from a running agent's API, from a stopped agent's files, or from a look at a pool.
type View struct {
	// Members are in any state. One that is long gone has only a Name and a Status.
	Members []Member
	// Partial is set where the list may lack alive members, so that it proves nobody's absence.
	Partial bool
	// HidesFailed is set where ACLs may hide a failed server.
	HidesFailed bool
	// EventClock is as in [Gossip].
	EventClock uint64
	// Answers are the servers' own words. A server that has none is yet to be asked.
	Answers []ServerAnswer
	// Status is the word of whichever server answered a client's status API. That goes by address, so it may be
	// another cluster's at a dead server's IP. Leave it out unless the member list or the catalog would show that.
	Status *Raft
}

// ViewOfAPI is a running agent's own pool. others are members of its list, and status is
// the answer of its status API, or nil. answers are those of the servers that were asked.
func ViewOfAPI(self *Self, others []Member, status *Raft, answers []ServerAnswer) View {
	v := View{Members: append(slices.Clip(others), self.Member), EventClock: self.LAN.EventClock, Answers: answers}
	servers := AliveServers(others)
	switch {
	case self.IsServer() && (status != nil || len(self.RaftPeers) > 0):
		isOwn := func(a ServerAnswer) bool { return a.Server == self.Member }
		v.Answers = append(slices.DeleteFunc(slices.Clone(answers), isOwn), answerOf(self.Member, self.raft(status)))
	case status != nil && len(servers) == 1 && len(status.Peers) == 0:
		v.Answers = append(slices.Clip(answers), answerOf(servers[0], *status)) // nobody else can have answered
	default:
		v.Status = status
	}
	return v
}

// ViewOfFiles is a server by itself, with the Raft configuration in its data directory.
func ViewOfFiles(self Member, raft Raft) View {
	return View{Members: []Member{self}, EventClock: 1, Answers: []ServerAnswer{answerOf(self, raft)}}
}

// ViewOfLook is a pool from outside, with the answers of those of its servers that were asked.
func ViewOfLook(look Look, answers []ServerAnswer) View {
	return View{Members: look.Members, Partial: look.Outcome != LookRead, EventClock: look.EventClock, Answers: answers}
}

func answerOf(server Member, raft Raft) ServerAnswer {
	return ServerAnswer{Server: server, Outcome: RPCAnswered, Raft: raft}
}

// raft adds the node IDs of a server's own configuration to what its status API says, if that answered.
func (s *Self) raft(status *Raft) (raft Raft) {
	if status != nil {
		raft = *status
	}
	hasAddresses := len(raft.Peers) > 0
	for _, peer := range s.RaftPeers {
		raft.PeerIDs = append(raft.PeerIDs, peer.ID)
		if !hasAddresses {
			raft.Peers = append(raft.Peers, peer.Addr)
		}
	}
	return raft
}
