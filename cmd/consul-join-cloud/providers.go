package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	cloud "github.com/hashicorp/go-discover"
	"github.com/hashicorp/go-discover/provider/k8s"

	"github.com/consul-join/consul-join/discover"
)

// providers are go-discover's own, and Kubernetes, which Consul adds to them.
func providers() map[string]cloud.Provider {
	all := maps.Clone(cloud.Providers)
	all["k8s"] = &k8s.Provider{}
	return all
}

func providerNames() string {
	return strings.Join(slices.Sorted(maps.Keys(providers())), ", ")
}

func findProvider(name string) (cloud.Provider, error) {
	provider, ok := providers()[name]
	if !ok {
		return nil, usageError("no such provider; use one of " + providerNames())
	}
	return provider, nil
}

// findAddresses asks the expression's provider. Its errors are safe to print.
func findAddresses(expression string) ([]string, error) {
	config, err := parseExpression(expression)
	if err != nil {
		return nil, err
	}
	provider, err := findProvider(config["provider"])
	if err != nil {
		return nil, err
	}
	if p, ok := provider.(cloud.ProviderWithUserAgent); ok {
		p.SetUserAgent("consul-join-cloud/" + version)
	}
	addresses, err := ask(provider, config)
	if err != nil {
		return nil, errors.New(censored(err.Error(), secrets(config, os.Environ())))
	}
	return addresses, nil
}

func parseExpression(expression string) (cloud.Config, error) {
	config, err := cloud.Parse(expression)
	if err == nil && config["provider"] != "" {
		return config, nil
	}
	// go-discover's errors quote the text, and consul-join's don't.
	if _, err := discover.Parse(expression); err != nil {
		return nil, usageError(err.Error())
	}
	return nil, usageError("standard input must hold one line: provider=NAME KEY=VALUE ...")
}

// ask turns a panic into an error, so that its text is censored too.
func ask(provider cloud.Provider, config cloud.Config) (addresses []string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the provider crashed: %v", cause)
		}
	}()
	return provider.Addrs(config, log.New(io.Discard, "", 0))
}
