// Package e2e tests the consul-join binary from outside, against real Consul
// agents. It knows only what a user knows: flags, exit codes, output, and what
// becomes of the cluster.
package e2e
