package main

import (
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/join"
)

// options holds what the flags and the variables said.
type options struct {
	client      join.ClientConfig
	configPaths []string
	findConfig  bool

	targetText []string
	port       uint16
	dnsServers []netip.AddrPort
	dnsTCP     bool
	allow      []netip.Prefix

	wan, ready    bool
	policy        join.Policy
	gossipKeyFile string
	condition     join.Condition

	timeout, backoffMin, backoffMax, interval, grace time.Duration
	retryMax                                         int

	json, quiet, verbose, healthcheck, man bool
	format                                 format // empty is text
	listen                                 string

	untilHealthy bool
	muted        []join.Code
	gone         []string

	reach bool
	lock  bool

	preflight bool
	writeFile string

	operands []string
	program  []string

	// origins gives, by a flag's name, the flag or variable that set it.
	origins map[string]string
}

// targetsSetting stands among the flags' names in options.origins.
const targetsSetting = "targets"

func (o *options) pool() join.Pool {
	if o.wan {
		return join.WAN
	}
	return join.LAN
}
