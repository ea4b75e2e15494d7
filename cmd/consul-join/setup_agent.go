package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/consul-join/consul-join/internal/censor"
	"github.com/consul-join/consul-join/internal/secretfile"
	"github.com/consul-join/consul-join/join"
)

const hiddenValue = censor.Mark

// errReplaced holds a request back until the agent's own settings have been read.
var errReplaced = errors.New("the agent has only just started")

// connect makes the agent's client. The options beat Consul's files.
func (in *invocation) connect(ctx context.Context, s *setup) error {
	given, err := in.clientOverrides(s)
	if err != nil {
		return err
	}
	in.noteTokens(s, given)
	if strings.HasPrefix(given.Address, "https:") {
		in.noteTLS(s, given.FilledFrom(s.profile))
	}
	s.client, err = join.NewClientFor(ctx, s.profile, given)
	if err != nil {
		return err
	}
	s.client.SetGuard(func(ctx context.Context, peer net.Addr) error {
		if in.command.id&awaitAgent != 0 && s.followed.Replaced(ctx) {
			return errReplaced
		}
		return s.profile.Vouch(ctx, peer)
	})
	return nil
}

// clientOverrides is what the flags and the variables of the consul command say of the API.
func (in *invocation) clientOverrides(s *setup) (join.ClientConfig, error) {
	given, found := in.client, s.profile.API.Address
	address, forcedTLS, err := in.parseAddress(cmp.Or(given.Address, found, "127.0.0.1"))
	if err != nil {
		return given, err
	}
	source := cmp.Or(in.origins["http-addr"], s.profile.Origins.APIAddress, "default")
	if forcedTLS {
		source += ", with CONSUL_HTTP_SSL"
	}
	s.note("http-addr", address.String(), source)

	verify, err := in.consulSwitch("CONSUL_HTTP_SSL_VERIFY", true)
	if address.Scheme == "https" {
		given.InsecureSkipVerify = !verify
		// An address that the user gave may have a public certificate, which a CA that was only found must not shut out.
		given.SystemRootsToo = given.Address != "" && given.CAFile == "" && given.CAPath == "" && len(in.configPaths) == 0
	}
	given.TryIPv6Loopback = given.Address == "" && found == ""
	given.Address, given.BasicAuth = address.String(), in.getenv("CONSUL_HTTP_AUTH")
	if address.Scheme == "unix" {
		given.Address = "unix://" + address.Path // String would escape it
	}
	return given, err
}

func (in *invocation) parseAddress(text string) (address *url.URL, forcedTLS bool, err error) {
	address, err = join.ParseAgentAddress(text)
	if err != nil {
		return nil, false, err
	}
	useTLS, err := in.consulSwitch("CONSUL_HTTP_SSL", false)
	forcedTLS = useTLS && address.Scheme == "http"
	if forcedTLS {
		address.Scheme = "https"
	}
	return address, forcedTLS, err
}

func (in *invocation) noteTokens(s *setup, given join.ClientConfig) {
	s.note("token-file", given.TokenFile, in.origins["token-file"])
	s.note("token", hiddenValue, in.origins["token"])
	from, noneGiven := s.profile.Origins, given.Token == "" && given.TokenFile == ""
	if s.profile.API.Foreign {
		if address, err := join.ParseAgentAddress(given.Address); err == nil && noneGiven && from.RecoveryToken != "" {
			s.warnings = append(s.warnings, fmt.Sprintf(
				"the token in %s was not sent, because %s is not the API of that agent", from.RecoveryToken, address.Host))
		}
		return
	}
	if given.Token == "" {
		s.note("token", hiddenValue, from.RecoveryToken)
	}
	s.note("agent token", hiddenValue, from.OwnToken)
	if err := s.profile.Tokens.StoredErr; err != nil && noneGiven {
		s.warnings = append(s.warnings, "tokens that were set through the API were not read: "+err.Error())
	}
}

func (in *invocation) noteTLS(s *setup, used join.ClientConfig) {
	if used.InsecureSkipVerify {
		s.note("tls-verify", "false", "CONSUL_HTTP_SSL_VERIFY")
	}
	from := s.profile.Origins
	for _, part := range []struct{ flag, value, file string }{
		{"ca-file", used.CAFile, from.API.CAFile},
		{"ca-path", used.CAPath, from.API.CAPath},
		{"client-cert", used.CertFile, from.API.CertFile},
		{"client-key", used.KeyFile, from.API.KeyFile},
		{"tls-server-name", used.ServerName, from.ServerName},
	} {
		if part.value != "" {
			s.note(part.flag, part.value, cmp.Or(in.origins[part.flag], part.file))
		}
	}
	s.tlsFiles = []string{used.CAFile, used.CAPath, used.CertFile, used.KeyFile}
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
