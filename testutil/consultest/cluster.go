package consultest

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// Cluster is a group of servers.
type Cluster []*Agent

// StartCluster starts n servers from cfg, joins them, and waits until each has
// a leader and n Raft peers. A Name in cfg becomes NAME1, NAME2 and so on. The
// caller must Close the cluster.
func StartCluster(ctx context.Context, n int, cfg Config) (Cluster, error) {
	var c Cluster
	cfg.BootstrapExpect = n
	for i := range n {
		server := cfg
		if cfg.Name != "" {
			server.Name = fmt.Sprintf("%s%d", cfg.Name, i+1)
		}
		a, err := Configure(server)
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c = append(c, a)
	}
	if err := c.form(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c Cluster) form(ctx context.Context) error {
	var starts errgroup.Group
	for _, a := range c {
		starts.Go(func() error { return a.Start(ctx) })
	}
	if err := starts.Wait(); err != nil {
		return err
	}
	for _, a := range c[1:] {
		if err := a.Join(c[0]); err != nil {
			return err
		}
	}
	for _, a := range c {
		if err := Poll(ctx, func() error { return a.settled(len(c)) }); err != nil {
			return err
		}
	}
	return nil
}

func (a *Agent) settled(servers int) error {
	peers, err := a.recovery.Status().Peers()
	if err != nil {
		return err
	}
	pool, err := a.Members()
	if err != nil {
		return err
	}
	if leader := a.Leader(); leader == "" || len(peers) != servers || len(pool.Alive()) != servers {
		return fmt.Errorf("%s has leader %q, peers %v and members %v", a.Name(), leader, peers, pool)
	}
	return nil
}

// Close kills every server and removes its files.
func (c Cluster) Close() error {
	var errs []error
	for _, a := range c {
		errs = append(errs, a.Close())
	}
	return errors.Join(errs...)
}
