package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
	"github.com/consul-join/consul-join/cmd/consul-join/internal/findagent"
	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/internal/secretfile"
	"github.com/consul-join/consul-join/join"
)

// setup is the options merged with Consul's configuration files.
type setup struct {
	client *join.Client
	config join.Config
	// agent is never nil. followed is the same, unless what was found could not be used.
	agent, followed *findagent.Agent
	tlsFiles        []string
	settings        []setting
	warnings        []string
	// describedByFiles is set where Consul's files were read, and are this agent's.
	describedByFiles bool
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

func (in *invocation) setupFor(ctx context.Context, agent *findagent.Agent) (*setup, error) {
	s, files := &setup{agent: agent, followed: agent}, agent.Config
	s.noteAgent()
	var noAPI error
	if agent.NoAPI != nil && in.client.Address == "" {
		noAPI = badConfiguration(agent.NoAPI)
	}
	var targets []discover.Target
	if in.command.id&takeTargets != 0 {
		var err error
		if targets, err = in.pickTargets(s); err != nil {
			return nil, err
		}
	}
	if noAPI == nil {
		noAPI = in.connect(ctx, s, files)
	}
	if noAPI != nil {
		if in.command.id != cmdResolve || len(agent.Paths) == 0 || len(targets) == 0 {
			return nil, noAPI
		}
		// The files have the gossip port, which is all that resolve would ask the agent for.
		var err error
		if s.client, err = join.NewClient(join.ClientConfig{}); err != nil {
			return nil, err
		}
		in.port = cmp.Or(in.port, in.gossipPort(files))
	}

	s.config = join.Config{
		Policy: in.policy, Ready: in.ready, Agent: s.client, Targets: targets, Port: in.port, GossipKeyFile: in.gossipKeyFile,
		BackoffMin: in.backoffMin, BackoffMax: in.backoffMax, RetryMax: in.retryMax, Interval: in.interval,
		Resolver: in.resolver(), Configured: configured(files),
		KeepRefusals: in.command.id == cmdRun, // its SIGHUP is how people reload Consul
	}
	in.noteOptions(s, files)
	return s, nil
}

func (in *invocation) gossipPort(files consulconfig.Config) uint16 {
	if in.wan {
		return cmp.Or(files.SerfWANPort.Value, 8302)
	}
	return cmp.Or(files.SerfLANPort.Value, 8301)
}

func (in *invocation) resolver() *discover.Resolver {
	return &discover.Resolver{DNSServers: in.dnsServers, DNSTCP: in.dnsTCP, Allow: in.allow}
}

func configured(files consulconfig.Config) join.Configured {
	return join.Configured{
		LANPort: files.SerfLANPort.Value, WANPort: files.SerfWANPort.Value,
		DataDir: files.DataDir.Value, Encrypt: files.Encrypt.Value,
		RPC: join.RPCSettings{
			CAFile: files.RPC.CAFile.Value, CAPath: files.RPC.CAPath.Value, CertFile: files.RPC.CertFile.Value, KeyFile: files.RPC.KeyFile.Value,
			VerifyOutgoing: files.RPC.VerifyOutgoing, VerifyServerHostname: files.RPC.VerifyServerHostname, Domain: files.RPC.Domain,
		},
	}
}

func (in *invocation) noteOptions(s *setup, files consulconfig.Config) {
	for _, option := range []struct{ name, value string }{
		{"port", strconv.Itoa(int(in.port))},
		{"dns-server", spaced(in.dnsServers)},
		{"dns-tcp", strconv.FormatBool(in.dnsTCP)},
		{"allow-cidr", spaced(in.allow)},
		{"wan", strconv.FormatBool(in.wan)},
		{"require", in.policy.Require.String()},
		{"allow-alone", strconv.FormatBool(in.policy.AllowAlone)},
		{"allow-merge", strconv.FormatBool(in.policy.AllowMerge)},
		{"follow", in.policy.Follow.String()},
		{"ready", strconv.FormatBool(in.ready)},
		{"gossip-key-file", in.gossipKeyFile},
		{"timeout", in.timeout.String()},
		{"backoff-min", in.backoffMin.String()},
		{"backoff-max", in.backoffMax.String()},
		{"retry-max", strconv.Itoa(in.retryMax)},
	} {
		s.note(option.name, option.value, in.origins[option.name])
	}
	s.note("ports.serf_lan", strconv.Itoa(int(files.SerfLANPort.Value)), files.SerfLANPort.File)
	s.note("ports.serf_wan", strconv.Itoa(int(files.SerfWANPort.Value)), files.SerfWANPort.File)
	s.note("data_dir", secretfile.Shown(files.DataDir.Value), files.DataDir.File)
	s.note("rpc ca_file", secretfile.Shown(files.RPC.CAFile.Value), files.RPC.CAFile.File)
	s.note("rpc cert_file", secretfile.Shown(files.RPC.CertFile.Value), files.RPC.CertFile.File)
	s.note("encrypt", hiddenValue, files.Encrypt.File)
}

func spaced[T fmt.Stringer](values []T) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = value.String()
	}
	return strings.Join(words, " ")
}
