package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
	"github.com/consul-join/consul-join/cmd/consul-join/internal/findagent"
	"github.com/consul-join/consul-join/internal/censor"
	"github.com/consul-join/consul-join/internal/hostnet"
	"github.com/consul-join/consul-join/internal/secretfile"
	"github.com/consul-join/consul-join/join"
)

const hiddenValue = censor.Mark

// errReplaced holds a request back until the agent's own settings have been read.
var errReplaced = errors.New("the agent has only just started")

// connect makes the agent's client. The options beat Consul's files.
func (in *invocation) connect(ctx context.Context, s *setup, files consulconfig.Config) error {
	address, err := in.agentAddress(s, files)
	if err != nil {
		return err
	}
	config := in.client
	config.Address, config.BasicAuth = address.String(), in.getenv("CONSUL_HTTP_AUTH")
	config.TryIPv6Loopback = in.client.Address == "" && files.HTTPAddr.File == ""
	if address.Scheme == "unix" {
		config.Address = "unix://" + address.Path // String would escape it
	}
	// The files describe one agent. What is secret in them goes to no other.
	found := s.agent.Source != findagent.Nowhere && s.agent.Source != findagent.Program // at this very address
	s.describedByFiles = found ||
		len(s.agent.Paths) > 0 && (config.Address == files.HTTPAddr.Value || onThisHost(address))
	if s.agent.Source == findagent.Program && len(in.configPaths) == 0 && s.agent.NoAPI == nil {
		s.describedByFiles = s.agent.Serves(ctx, address)
	}

	s.note("token-file", config.TokenFile, in.origins["token-file"])
	s.note("token", hiddenValue, in.origins["token"])
	if token := files.RecoveryToken; config.Token == "" && token.File != "" {
		if s.describedByFiles {
			config.Token = token.Value
			s.note("token", hiddenValue, token.File)
		} else if config.TokenFile == "" {
			s.warnings = append(s.warnings, fmt.Sprintf(
				"the token in %s was not sent, because %s is not the API of that agent", token.File, address.Host))
		}
	}
	if s.describedByFiles {
		config.AgentToken, config.RecoveryToken = files.AgentToken.Value, files.RecoveryToken.Value
		s.note("agent token", hiddenValue, files.AgentToken.File)
		if stored := files.StoredTokens; stored.Err != nil && config.TokenFile == "" && in.client.Token == "" {
			s.warnings = append(s.warnings, "tokens that were set through the API were not read: "+stored.Err.Error())
		}
	}

	if address.Scheme == "https" {
		if found {
			files.TLSServerName = files.ServerNameAt(address.Hostname())
		} else if !s.describedByFiles {
			files.TLSServerName = consulconfig.Value[string]{}
		}
		if err := in.addTLS(s, &config, files); err != nil {
			return err
		}
	} else if _, err := in.consulSwitch("CONSUL_HTTP_SSL_VERIFY", true); err != nil {
		return err
	}
	if s.client, err = join.NewClientContext(ctx, config); err != nil {
		return err
	}
	s.client.SetGuard(func(ctx context.Context, peer net.Addr) error {
		if in.command.id&awaitAgent != 0 && s.followed.Replaced(ctx) {
			return errReplaced
		}
		return s.agent.Vouch(ctx, peer)
	})
	return nil
}

func (in *invocation) agentAddress(s *setup, files consulconfig.Config) (*url.URL, error) {
	address, err := join.ParseAgentAddress(cmp.Or(in.client.Address, files.HTTPAddr.Value, "127.0.0.1"))
	if err != nil {
		return nil, err
	}
	useTLS, err := in.consulSwitch("CONSUL_HTTP_SSL", false)
	if err != nil {
		return nil, err
	}
	source := cmp.Or(in.origins["http-addr"], files.HTTPAddr.File, "default")
	if useTLS && address.Scheme == "http" {
		address.Scheme, source = "https", source+", with CONSUL_HTTP_SSL"
	}
	s.note("http-addr", address.String(), source)
	return address, nil
}

func (in *invocation) addTLS(s *setup, config *join.ClientConfig, files consulconfig.Config) error {
	verify, err := in.consulSwitch("CONSUL_HTTP_SSL_VERIFY", true)
	if err != nil {
		return err
	}
	if config.InsecureSkipVerify = !verify; !verify {
		s.note("tls-verify", "false", "CONSUL_HTTP_SSL_VERIFY")
	}

	// A CA or a key pair comes whole from one side.
	ownCA, ownCert := config.CAFile+config.CAPath != "", config.CertFile+config.KeyFile != ""
	// An address that the user gave may have a public certificate, which a CA that was only found must not shut out.
	config.SystemRootsToo = !ownCA && len(in.configPaths) == 0 && in.client.Address != ""
	for _, part := range []struct {
		name      string
		field     *string
		given     bool
		fromFiles consulconfig.Value[string]
	}{
		{"ca-file", &config.CAFile, ownCA, files.CAFile},
		{"ca-path", &config.CAPath, ownCA, files.CAPath},
		{"client-cert", &config.CertFile, ownCert, files.CertFile},
		{"client-key", &config.KeyFile, ownCert, files.KeyFile},
		{"tls-server-name", &config.ServerName, config.ServerName != "", files.TLSServerName},
	} {
		source := in.origins[part.name]
		if !part.given {
			*part.field, source = part.fromFiles.Value, part.fromFiles.File
		}
		s.note(part.name, *part.field, source)
	}
	s.tlsFiles = []string{config.CAFile, config.CAPath, config.CertFile, config.KeyFile}
	return nil
}

// consulSwitch reads a variable of the consul command. That command takes a
// value it can't parse for false, which would turn verification off unasked.
func (in *invocation) consulSwitch(variable string, unset bool) (bool, error) {
	text := in.getenv(variable)
	if text == "" {
		return unset, nil
	}
	on, err := strconv.ParseBool(text)
	if err != nil {
		return false, usageError("give true or false", "%s can't be %q", variable, secretfile.Shown(text))
	}
	return on, nil
}

// onThisHost trusts no name but localhost, since DNS could send any other elsewhere.
func onThisHost(address *url.URL) bool {
	if address.Scheme == "unix" || strings.EqualFold(address.Hostname(), "localhost") {
		return true
	}
	ip, err := netip.ParseAddr(address.Hostname())
	if err != nil {
		return false
	}
	if ip = ip.Unmap(); ip.IsLoopback() || ip.IsUnspecified() {
		return true
	}
	return slices.Contains(hostnet.Addrs(), ip)
}
