package consulapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/join/report"
)

// NewFromAPI is [New] for consul/api's configuration, as join.NewClientFromAPI describes.
// It may have been through api.NewClient, which rewrites it.
func NewFromAPI(ctx context.Context, from *api.Config) (*Client, error) {
	if from == nil {
		return nil, report.Fail(report.CodeUsage, "the api.Config is nil").WithHint("pass api.DefaultConfig()")
	}
	if from.TLSConfig.InsecureSkipVerify && verifyVariableIsMalformed() {
		return nil, report.Fail(report.CodeUsage,
			"%s is neither true nor false, so consul/api has turned TLS verification off", api.HTTPSSLVerifyEnvName).
			WithHint("set it to true or false")
	}
	config := Config{Address: addressOf(from), Token: from.Token, TokenFile: tokenFileOf(from)}
	if from.HttpAuth != nil {
		config.BasicAuth = from.HttpAuth.Username + ":" + from.HttpAuth.Password
	}
	if prepared := transportTLS(from); prepared != nil {
		return newClient(ctx, config, prepared)
	}

	// Files are left to our own reader, which has limits, and quotes no secret that was given as a path.
	given := from.TLSConfig
	config.CAFile, config.CertFile, config.KeyFile = given.CAFile, given.CertFile, given.KeyFile
	config.ServerName, config.InsecureSkipVerify = given.Address, given.InsecureSkipVerify
	if len(given.CAPem) == 0 {
		config.CAPath = given.CAPath
	}
	inMemory, err := api.SetupTLSConfig(&api.TLSConfig{CAPem: given.CAPem, CertPEM: given.CertPEM, KeyPEM: given.KeyPEM})
	if err != nil {
		return nil, report.Fail(report.CodeUsage, "the PEM in the api.TLSConfig can't be used: %v", err).
			WithHint("check CAPem, and give CertPEM and KeyPEM together")
	}
	return newClient(ctx, config, inMemory)
}

func verifyVariableIsMalformed() bool {
	_, err := strconv.ParseBool(cmp.Or(os.Getenv(api.HTTPSSLVerifyEnvName), "true"))
	return err != nil
}

// addressOf gives the address that consul/api would call.
func addressOf(from *api.Config) string {
	address := strings.TrimPrefix(cmp.Or(from.Address, net.JoinHostPort(defaultHost, defaultHTTPPort)), "http://")
	if strings.HasPrefix(address, "unix://") || strings.HasPrefix(address, "/") {
		return address
	}
	if !strings.Contains(address, "://") {
		address = cmp.Or(from.Scheme, "http") + "://" + address
	}
	if hasPath := strings.Count(address, "/") > len("//"); hasPath {
		return address
	}
	return address + from.PathPrefix
}

// tokenFileOf follows consul/api, where a token that the program set beats a file that the environment named.
func tokenFileOf(from *api.Config) string {
	tokenIsProgramsOwn := from.Token != "" && from.Token != os.Getenv(api.HTTPTokenEnvName)
	if tokenIsProgramsOwn && from.TokenFile == os.Getenv(api.HTTPTokenFileEnvName) {
		return ""
	}
	return from.TokenFile
}

// transportTLS gives the TLS settings of the caller's transport, which consul/api prefers to TLSConfig, or nil.
func transportTLS(from *api.Config) *tls.Config {
	transport := from.Transport
	if from.HttpClient != nil {
		if inUse, ok := from.HttpClient.Transport.(*http.Transport); ok {
			transport = inUse
		}
	}
	if transport == nil {
		return nil
	}
	return transport.TLSClientConfig
}
