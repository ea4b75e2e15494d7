package consultest

import (
	"testing"

	"github.com/hashicorp/consul/api"
)

func TestDataOutlastsAMoveButNotAWipe(t *testing.T) {
	t.Parallel()
	server := NewCluster(t, 1, Config{CA: NewCA(), DefaultGossip: true})[0]
	ip, id := server.IP(), server.NodeID()
	hasKey := func() (has bool) {
		Eventually(t, func() error {
			// A new leader answers default reads before it has replayed its log.
			pair, _, err := server.API().KV().Get("k", &api.QueryOptions{RequireConsistent: true})
			has = pair != nil
			return err
		})
		return has
	}
	_, err := server.API().KV().Put(&api.KVPair{Key: "k"}, nil)
	must(t, err)

	server.Move()
	server.Start()
	if addr := server.Members()[0].Addr; addr.Addr() == ip || addr != server.LANAddr() || server.NodeID() != id || !hasKey() {
		t.Errorf("after a move from %s it is at %s, with ID %s for %s, and has its data: %t", ip, addr, server.NodeID(), id, hasKey())
	}

	server.Wipe()
	server.Start()
	if server.NodeID() == id || hasKey() {
		t.Errorf("after a wipe it has ID %s for %s, and has its data: %t", server.NodeID(), id, hasKey())
	}
}
