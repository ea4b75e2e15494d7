package twins

import (
	"fmt"
	"slices"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/consultest"
)

const dataKey = "owner"

// checkAllListed wants each member and each server to list the other as alive, at its present address.
func (s *site) checkAllListed() error {
	for _, a := range s.members {
		pool, err := a.Members()
		if err != nil {
			return err
		}
		wanted := s.servers
		if s.isServer(a) {
			wanted = s.members
		}
		for _, other := range wanted {
			alive := consultest.Member{Name: other.Name(), Addr: other.LANAddr(), Status: consultest.Alive}
			if !slices.Contains(pool, alive) {
				return fmt.Errorf("%s lacks %v among %v", a.Name(), alive, pool)
			}
		}
	}
	return nil
}

// waitWorking waits until the servers are one Raft cluster, with the data that it had, and every member can read that.
func (s *site) waitWorking() {
	must(consultest.Poll(s.ctx, s.checkPeers))
	if s.data == "" {
		s.data = consultest.NewNodeID()
		must(consultest.Poll(s.ctx, func() error {
			_, err := s.servers[0].API().KV().Put(&api.KVPair{Key: dataKey, Value: []byte(s.data)}, nil)
			return err
		}))
	}
	for _, a := range s.members {
		must(consultest.Poll(s.ctx, func() error { return s.checkData(a) }))
	}
	if s.cfg.CA != nil {
		must(consultest.Poll(s.ctx, s.checkSigning))
	}
}

// checkPeers wants a leader whose Raft peers are the servers, by node ID and address.
func (s *site) checkPeers() error {
	raft, err := s.servers[0].API().Operator().RaftGetConfiguration(nil)
	if err != nil {
		return err
	}
	var got, want []string
	for _, peer := range raft.Servers {
		got = append(got, fmt.Sprint(peer.ID, " at ", peer.Address))
	}
	for _, server := range s.servers {
		want = append(want, fmt.Sprint(server.NodeID(), " at ", server.RPCAddr()))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		return fmt.Errorf("the Raft peers are %q, want %q", got, want)
	}
	return nil
}

func (s *site) checkAllVote() error {
	raft, err := s.servers[0].API().Operator().RaftGetConfiguration(nil)
	if err != nil {
		return err
	}
	for _, peer := range raft.Servers {
		if !peer.Voter {
			return fmt.Errorf("%s has no vote", peer.Node)
		}
	}
	return nil
}

// checkData reads a server's own copy of the data, or on a client that of one of its servers.
func (s *site) checkData(a *agent) error {
	pair, _, err := a.API().KV().Get(dataKey, &api.QueryOptions{AllowStale: true})
	if err != nil {
		return fmt.Errorf("reading through %s: %w", a.Name(), err)
	}
	if pair == nil || string(pair.Value) != s.data {
		return fmt.Errorf("%s reads %+v, want %q", a.Name(), pair, s.data)
	}
	return nil
}

// checkSigning wants the leader to have set up the CA that auto_encrypt needs, which it does after its election.
func (s *site) checkSigning() error {
	_, _, err := s.servers[0].API().Agent().ConnectCALeaf("new-"+consultest.NewNodeID(), nil)
	return err
}

// waitFailed waits until each of the living has noticed that the dead have failed.
func (s *site) waitFailed(living, dead []*agent) {
	for _, a := range living {
		for _, other := range dead {
			must(a.WaitStatus(s.ctx, other.Name(), consultest.Failed))
		}
	}
}
