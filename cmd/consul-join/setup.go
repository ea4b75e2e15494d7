package main

import (
	"cmp"
	"context"
	"strconv"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/internal/secretfile"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/agent"
)

const usualLANPort, usualWANPort = 8301, 8302

// setup is the options merged with Consul's configuration files.
type setup struct {
	client *join.Client
	config join.Config
	// profile is never nil. followed is the same, unless what was found could not be used.
	profile, followed *agent.Profile
	tlsFiles          []string
	tlsFingerprint    string // of those files; only a watcher takes it
	settings          []setting
	warnings          []string
}

// setting is a line of explain's account of where things came from.
type setting struct {
	Name   string `json:"name"`
	Value  string `json:"value"` // never a secret
	Source string `json:"source"`
}

func (s *setup) note(name, value, source string) {
	if source != "" {
		s.settings = append(s.settings, setting{Name: name, Value: value, Source: source})
	}
}

func (in *invocation) setupFor(ctx context.Context, profile *agent.Profile) (*setup, error) {
	s := &setup{profile: profile, followed: profile}
	s.noteAgent()
	var noAPI error
	if profile.API.Err != nil && in.client.Address == "" {
		noAPI = badConfiguration(profile.API.Err)
	}
	var targets []discover.Target
	if in.command.id&takeTargets != 0 {
		var err error
		targets, err = in.pickTargets(s)
		if err != nil {
			return nil, err
		}
	}
	if noAPI == nil {
		noAPI = in.connect(ctx, s)
	}
	if noAPI != nil {
		if in.command.id != cmdResolve || profile.Coverage == agent.NoFiles || len(targets) == 0 {
			return nil, noAPI
		}
		// The files have the gossip port, which is all that resolve would ask the agent for.
		var err error
		s.client, err = join.NewClient(join.ClientConfig{})
		if err != nil {
			return nil, err
		}
		in.port = cmp.Or(in.port, in.gossipPort(profile.Ports))
	}

	s.config = join.Config{
		Policy: in.policy, Ready: in.ready, Agent: s.client, Targets: targets, Port: in.port, GossipKeyFile: in.gossipKeyFile,
		BackoffMin: in.backoffMin, BackoffMax: in.backoffMax, RetryMax: in.retryMax, Interval: in.interval,
		Resolver: in.resolver(), Profile: profile,
		KeepRefusals: in.command.id == cmdRun, // its SIGHUP is how people reload Consul
	}
	in.noteOptions(s)
	return s, nil
}

func (in *invocation) gossipPort(ports agent.Ports) uint16 {
	if in.wan {
		return cmp.Or(ports.WAN, usualWANPort)
	}
	return cmp.Or(ports.LAN, usualLANPort)
}

func (in *invocation) resolver() *discover.Resolver {
	return &discover.Resolver{DNSServers: in.dnsServers, DNSTCP: in.dnsTCP, Allow: in.allow}
}

func (in *invocation) noteOptions(s *setup) {
	for _, spec := range flagsOf(in.command.id) {
		if spec.show != nil {
			s.note(spec.name, spec.show(&in.options), in.origins[spec.name])
		}
	}
	p, from := s.profile, s.profile.Origins
	s.note("ports.serf_lan", strconv.Itoa(int(p.Ports.LAN)), from.LANPort)
	s.note("ports.serf_wan", strconv.Itoa(int(p.Ports.WAN)), from.WANPort)
	s.note("data_dir", secretfile.Shown(p.DataDir), from.DataDir)
	s.note("rpc ca_file", secretfile.Shown(p.RPC.CAFile), from.RPC.CAFile)
	s.note("rpc cert_file", secretfile.Shown(p.RPC.CertFile), from.RPC.CertFile)
	s.note("encrypt", hiddenValue, from.GossipKey)
}
