package serverrpc

import "context"

// ReadConsistently makes a read that the leader answers only once its Raft has had a quorum confirm that
// it leads. A leader that is stuck in a write to its disk does not answer. It needs no token.
func (l *Line) ReadConsistently(ctx context.Context, datacenter string) error {
	args := struct {
		Datacenter, Node  string
		RequireConsistent bool
	}{Datacenter: datacenter, Node: "consul-join", RequireConsistent: true}
	_, err := call[struct{ Index uint64 }](ctx, l, "Catalog.NodeServices", args)
	return err
}
