package main

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/internal/child"
	"github.com/consul-join/consul-join/testutil/internal/loopback"
)

// host is one watcher, and the agents that come and go under it.
type host struct {
	name    string
	server  bool
	apiIP   netip.Addr // where each of its agents also serves HTTP
	listen  netip.AddrPort
	logPath string

	agent      *consultest.Agent
	generation int
	started    time.Time // of the agent
	watcher    *child.Process
}

func newHost(name string, server bool, dir string) (*host, error) {
	ip, err := loopback.IP()
	if err != nil {
		return nil, err
	}
	port, err := loopback.Port()
	if err != nil {
		return nil, err
	}
	h := &host{name: name, server: server, apiIP: ip, listen: netip.AddrPortFrom(ip, port), logPath: filepath.Join(dir, name+".log")}
	return h, h.replaceAgent()
}

// replaceAgent removes the agent, and configures one with a new name, ID and address.
func (h *host) replaceAgent() error {
	ip, err := loopback.IP()
	if err != nil {
		return err
	}
	h.generation++
	cfg := consultest.Config{
		Name: fmt.Sprintf("%s-gen%d", h.name, h.generation), IP: ip,
		Extra: fmt.Sprintf("client_addr = \"%s %s\"\nautopilot { server_stabilization_time = \"1s\" }\n", ip, h.apiIP),
	}
	if h.server {
		cfg.BootstrapExpect = servers
	}
	next, err := consultest.Configure(cfg)
	if err != nil {
		return err
	}
	old := h.agent
	if h.agent = next; old != nil {
		return old.Close()
	}
	return nil
}

func (h *host) startAgent(ctx context.Context) error {
	h.started = time.Now()
	return h.agent.Start(ctx)
}

func (h *host) startWatcher(ctx context.Context, binary string, dns netip.AddrPort) error {
	log, err := os.Create(h.logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	api := netip.AddrPortFrom(h.apiIP, h.agent.HTTPAddr().Port())
	cmd := exec.CommandContext(ctx, binary, "watch", "--interval", "1s", "--backoff-max", "2s",
		"--http-addr", api.String(), "--listen", h.listen.String(), "--dns-server", dns.String(), targetName)
	cmd.Env, cmd.Stdout, cmd.Stderr = child.Env(), log, log
	h.watcher, err = child.Start(cmd)
	return err
}

func (h *host) endOfLog() string {
	text, _ := os.ReadFile(h.logPath) // only ever shown beside another error
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return "the log of " + h.name + "'s watcher ends:\n" + strings.Join(lines[max(0, len(lines)-10):], "\n")
}

func (h *host) close() {
	if h.watcher != nil {
		h.watcher.Kill()
	}
	_ = h.agent.Close()
}
