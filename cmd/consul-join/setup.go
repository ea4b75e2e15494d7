package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
)

const targetsVariable = "CONSUL_JOIN_TARGETS"

// setup is the options merged with Consul's configuration files.
type setup struct {
	client   *join.Client
	config   join.Config
	tlsFiles []string
	settings []setting
	warnings []string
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

// newSetup reads and checks every file, and contacts nothing.
func (in *invocation) newSetup(ctx context.Context) (*setup, error) {
	var files consulconfig.Config
	if len(in.configPaths) > 0 {
		var err error
		files, err = consulconfig.Load(ctx, in.configPaths)
		_, onlyTheAddress := errors.AsType[*consulconfig.AddressError](err)
		if err != nil && (!onlyTheAddress || in.client.Address == "") {
			return nil, usageError("check --config-dir and --config-file; consul validate tests the files as the agent reads them", "%v", err)
		}
	}

	s := &setup{}
	var targets []discover.Target
	if in.command.id&takeTargets != 0 {
		var err error
		if targets, err = in.pickTargets(s, files); err != nil {
			return nil, err
		}
	}
	if err := in.connect(s, files); err != nil {
		return nil, err
	}

	s.config = join.Config{
		Policy: in.policy, Ready: in.ready, Agent: s.client, Targets: targets, Port: in.port, GossipKeyFile: in.gossipKeyFile,
		BackoffMin: in.backoffMin, BackoffMax: in.backoffMax, RetryMax: in.retryMax, Interval: in.interval,
		Resolver: &discover.Resolver{DNSServers: in.dnsServers, DNSTCP: in.dnsTCP, Allow: in.allow},
		Configured: join.Configured{
			LANPort: files.SerfLANPort.Value, WANPort: files.SerfWANPort.Value,
			DataDir: files.DataDir.Value, Encrypt: files.Encrypt.Value,
			RPC: join.RPCSettings{
				CAFile: files.RPC.CAFile.Value, CAPath: files.RPC.CAPath.Value, CertFile: files.RPC.CertFile.Value, KeyFile: files.RPC.KeyFile.Value,
				VerifyOutgoing: files.RPC.VerifyOutgoing, VerifyServerHostname: files.RPC.VerifyServerHostname, Domain: files.RPC.Domain,
			},
		},
	}
	in.noteOptions(s, files)
	return s, nil
}

// pickTargets takes the first list there is: the arguments', the variable's,
// then the files'. With none, the joiner asks the agent for its own.
func (in *invocation) pickTargets(s *setup, files consulconfig.Config) ([]discover.Target, error) {
	type source struct {
		name  string
		texts []string
	}
	listed := files.RetryJoinLAN
	if in.wan {
		listed = files.RetryJoinWAN
	}
	var fromFiles source
	var fileNames []string
	for _, element := range listed {
		fromFiles.texts = append(fromFiles.texts, element.Value)
		fileNames = append(fileNames, element.File)
	}
	fromFiles.name = strings.Join(slices.Compact(fileNames), ", ")

	const arguments = "the arguments"
	for _, from := range []source{
		{arguments, slices.Concat(in.operands, in.targetText)},
		{targetsVariable, []string{in.getenv(targetsVariable)}},
		fromFiles,
	} {
		targets, err := discover.Parse(from.texts...)
		if err != nil {
			return nil, badTargets(err, strings.TrimPrefix(from.name, arguments))
		}
		if len(targets) > 0 {
			s.note(targetsSetting, strconv.Itoa(len(targets)), from.name)
			return targets, nil
		}
	}
	s.note(targetsSetting, "the agent's own retry_join", "default")
	return nil, nil
}

func badTargets(err error, source string) error {
	problem := usageError("", "%v", err)
	if bad, ok := errors.AsType[*discover.ParseError](err); ok {
		problem = usageError(cmp.Or(bad.Hint, "consul-join help lists the forms of a target"), "bad target %q: %s", bad.Text, bad.Problem)
	}
	if source != "" {
		problem.Message = source + ": " + problem.Message
	}
	return problem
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
	s.note("data_dir", files.DataDir.Value, files.DataDir.File)
	s.note("rpc ca_file", files.RPC.CAFile.Value, files.RPC.CAFile.File)
	s.note("rpc cert_file", files.RPC.CertFile.Value, files.RPC.CertFile.File)
	s.note("encrypt", hiddenValue, files.Encrypt.File)
}

func spaced[T fmt.Stringer](values []T) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = value.String()
	}
	return strings.Join(words, " ")
}
