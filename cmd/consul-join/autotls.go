package main

// A client with auto_encrypt or auto_config opens its API only once a server has given it a certificate.
// Nothing can join it from outside until then, so it gets its servers on its command line.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/child"
	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/agent"
)

// takesServers reports whether the agent needs servers, and its command line is one that they can be added to.
func (v *vetting) takesServers() bool {
	return v.profile.RPC.AutoTLS && v.profile.Source == agent.Program
}

func (v *vetting) withServers(program []string) []string {
	if !v.takesServers() || len(v.Addresses) == 0 {
		return program
	}
	return slices.Concat(program, []string{"-hcl=" + v.joinFile().HCL()})
}

// lacksServers reports whether the agent would start in vain, where a later try may find an address.
func (v *vetting) lacksServers() bool {
	p := v.profile
	namesItsOwn := p.RetryJoin.IsSet()
	if p.AutoConfig {
		namesItsOwn = p.AutoConfigServers.IsSet()
	}
	return v.Clear && p.RPC.AutoTLS && len(v.Addresses) == 0 && len(v.targets) > 0 && !namesItsOwn && p.JoinFile == ""
}

// programToBecome is for preflight, which does not stay to see the addresses go stale. So the agent also gets
// the targets that Consul can look up for itself. They have been vetted as part of its retry_join.
func (in *invocation) programToBecome(v *vetting) []string {
	if !v.takesServers() || in.writeFile != "" {
		return in.program
	}
	var gossip, rpc []string
	for _, target := range v.targets {
		if !in.consulCanFollow(target) {
			v.warnf("Consul itself can't resolve the target %s, so the agent is stuck if its servers move before it has "+
				"its certificate; to avoid that, start the agent with consul-join run", target)
			continue
		}
		host, port, err := net.SplitHostPort(target.String())
		if err != nil {
			host, port = target.String(), strconv.Itoa(int(cmp.Or(in.port, v.profile.Ports.LAN, usualLANPort)))
		}
		if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
			host = ip.String()
		}
		gossip, rpc = append(gossip, net.JoinHostPort(host, port)), append(rpc, host)
	}
	argv := v.withServers(in.program)
	if len(gossip) == 0 {
		return argv
	}
	settings := fmt.Sprintf("retry_join = %s\n", quotedList(gossip))
	if v.profile.AutoConfig {
		settings += fmt.Sprintf("auto_config { server_addresses = %s }\n", quotedList(rpc))
	}
	return slices.Concat(argv, []string{"-hcl=" + settings})
}

// consulCanFollow reports whether a target means the same in retry_join. A provider may
// hold a secret, which must not get into the agent's arguments.
func (in *invocation) consulCanFollow(target discover.Target) bool {
	if len(in.allow) > 0 {
		return false
	}
	return target.Kind() == discover.KindAddress || target.Kind() == discover.KindName && len(in.dnsServers) == 0
}

func quotedList(words []string) []byte {
	text, _ := json.Marshal(words) // strings always marshal
	return text
}

// keepServersFresh restarts the agent whenever the targets lead to an address that it was not given, until it
// opens its API or ctx ends. Consul reads retry_join only once, and has no state to lose while it waits.
func (in *invocation) keepServersFresh(ctx context.Context, log *slog.Logger, process *child.Process, v *vetting) {
	defer onPanic(func(bug *join.Error) { log.Error(bug.Message) }) // which would take the agent down too
	config := in.preflightConfig(v, join.DefaultPreflightTimeout)
	config.Starting = false // the agent has its Serf snapshot open
	// Each restart gives the agent longer, or a name with ever new addresses would never let it start.
	startTime := time.Second
	for began := time.Now(); sleep(ctx, max(in.pauseSince(began), startTime)); {
		fresh := *v
		fresh.Clearance = join.Preflight(ctx, config)
		isNew := func(addr netip.AddrPort) bool { return !slices.Contains(v.Addresses, addr) }
		if !slices.ContainsFunc(fresh.Addresses, isNew) {
			continue
		}
		if !apiIsClosed(ctx, v.profile) {
			log.Debug("the agent has opened its API, so it needs no new addresses")
			return
		}
		log.Warn("restarting the agent with new addresses", "addresses", spaced(fresh.Addresses),
			"message", "no server has signed its certificate (auto_encrypt or auto_config) yet, "+
				"and the targets now give other addresses; nothing needs doing unless this repeats")
		process.Restart(fresh.withServers(in.program))
		v, startTime = &fresh, startTime+time.Second
	}
}

// apiIsClosed goes by the agent's own files, since --http-addr may be wrong, and a working agent must not be restarted.
func apiIsClosed(ctx context.Context, p *agent.Profile) bool {
	address, err := join.ParseAgentAddress(cmp.Or(p.API.Address, "127.0.0.1"))
	if err != nil || p.API.Err != nil {
		return false
	}
	network, at := "tcp", address.Host
	if address.Scheme == "unix" {
		network, at = "unix", address.Path
	}
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, network, at)
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist)
}

// pauseSince is the wait before the targets are tried again. It stays a small share of the time that has passed.
func (in *invocation) pauseSince(began time.Time) time.Duration {
	return min(max(time.Second/2, time.Since(began)/10), cmp.Or(in.backoffMax, join.DefaultBackoffMax))
}
