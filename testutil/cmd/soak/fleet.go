package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

const (
	servers, clients = 5, 10

	targetName  = "consul.example.test"
	serversName = "servers.example.test"

	settleLimit = 3 * time.Minute
)

// fleet is every host, the servers first, and their DNS server.
type fleet struct {
	remarks []string // already printed
	dir     string
	dns     *dnstest.Server
	hosts   []*host
}

func (f *fleet) start(ctx context.Context, binary string) (err error) {
	if f.dir, err = os.MkdirTemp("", "soak-"); err != nil {
		return err
	}
	if f.dns, err = dnstest.Start(); err != nil {
		return err
	}
	for i := range servers + clients {
		name := fmt.Sprintf("server%d", i+1)
		if i >= servers {
			name = fmt.Sprintf("client%d", i+1-servers)
		}
		h, err := newHost(name, i < servers, f.dir)
		if err != nil {
			return err
		}
		f.hosts = append(f.hosts, h)
	}
	f.mendDNS()
	for _, h := range f.hosts {
		if err := errors.Join(h.startWatcher(ctx, binary, f.dns.Addr()), h.agent.Start(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) close() {
	for _, h := range f.hosts {
		h.close()
	}
	if f.dns != nil {
		f.dns.Close()
	}
	_ = os.RemoveAll(f.dir)
}

func (f *fleet) serverIPs() (ips []netip.Addr) {
	for _, h := range f.hosts[:servers] {
		ips = append(ips, h.agent.IP())
	}
	return ips
}

func (f *fleet) mendDNS() {
	f.dns.SetFault(dnstest.FaultNone)
	f.dns.SetAddrs(serversName, f.serverIPs()...)
	f.dns.SetCNAME(targetName, serversName)
}

// settle returns how long the agents took to form one pool. It goes on to wait
// for Raft, so that the next burst cannot cost the cluster its quorum.
func (f *fleet) settle(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	if err := f.await(ctx, began, f.inOnePool); err != nil {
		return 0, err
	}
	took := time.Since(began)
	return took, f.await(ctx, began, func(h *host) error { return errors.Join(f.inOnePool(h), f.atRest(ctx, h)) })
}

// await polls until check passes on every host in turn.
func (f *fleet) await(ctx context.Context, began time.Time, check func(*host) error) error {
	for next := 0; next < len(f.hosts); {
		h := f.hosts[next]
		if h.watcher.Exited() {
			return fmt.Errorf("a watcher exited with %d; %s", h.watcher.Wait(), h.endOfLog())
		}
		err := check(h)
		if err == nil {
			next++
			continue
		}
		if time.Since(began) > settleLimit {
			return fmt.Errorf("after %s, %s: %w; %s", settleLimit, h.agent.Name(), err, h.endOfLog())
		}
		if err := sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
		next = 0
	}
	return nil
}

// inOnePool wants an agent to list every other, and no replaced one as alive.
//
// Serf can go on showing a restarted member as leaving, when the leader's
// removal of its old self outranks its return. It is in the pool all the same.
func (f *fleet) inOnePool(h *host) error {
	pool, err := h.agent.Members()
	if err != nil {
		return err
	}
	running := map[string]bool{}
	for _, other := range f.hosts {
		name := other.agent.Name()
		running[name] = true
		switch status := pool.Status(name); status {
		case consultest.Alive:
		case consultest.Leaving:
			if remark := fmt.Sprintf("%s shows %s as leaving", h.agent.Name(), name); !slices.Contains(f.remarks, remark) {
				f.remarks = append(f.remarks, remark)
				fmt.Printf("%9s%s\n", "", remark)
			}
		default:
			return fmt.Errorf("it lists %s as %s", name, status)
		}
	}
	if gone := slices.DeleteFunc(pool.Alive(), func(name string) bool { return running[name] }); len(gone) > 0 {
		return fmt.Errorf("it still lists %v as alive", gone)
	}
	return nil
}

func (f *fleet) atRest(ctx context.Context, h *host) error {
	if leader, first := h.agent.Leader(), f.hosts[0].agent.Leader(); leader == "" || leader != first {
		return fmt.Errorf("its leader is %q, and the first server's is %q", leader, first)
	}
	if _, err := h.get(ctx, "/readyz"); err != nil || !h.server {
		return err
	}
	raft, err := h.agent.API().Operator().RaftGetConfiguration(nil)
	if err != nil {
		return err
	}
	for _, peer := range raft.Servers {
		if peer.Voter && peer.ID == h.agent.NodeID() && len(raft.Servers) == servers {
			return nil
		}
	}
	return fmt.Errorf("it is not one of %d voters: Raft has %d servers", servers, len(raft.Servers))
}

func (f *fleet) stopWatchers() error {
	for _, h := range f.hosts {
		if err := h.watcher.Signal(syscall.SIGTERM); err != nil {
			return fmt.Errorf("%w; %s", err, h.endOfLog())
		}
		timer := time.AfterFunc(time.Minute, h.watcher.Kill)
		code := h.watcher.Wait()
		timer.Stop()
		if code != 0 {
			return fmt.Errorf("a watcher exited with %d after SIGTERM; %s", code, h.endOfLog())
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
