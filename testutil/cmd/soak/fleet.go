package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/consul-join/consul-join/testutil/dnstest"
)

const (
	servers, clients = 5, 10

	targetName  = "consul.example.test"
	serversName = "servers.example.test"
)

// fleet is every host, the servers first, and their DNS server.
type fleet struct {
	marked bool // the store has the foundingKey
	dir    string
	dns    *dnstest.Server
	hosts  []*host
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
		if err := errors.Join(h.startWatcher(ctx, binary, f.dns.Addr()), h.startAgent(ctx)); err != nil {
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
