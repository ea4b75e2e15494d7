// Package testutil holds what the tests, the demo and the benchmarks share.
// The product never imports it. Nothing here needs root.
//
//   - consultest starts real Consul agents on loopback.
//   - dnstest runs a real DNS server.
//   - netfault puts silent, slow and lying servers at an address.
//   - clitest builds and runs the consul-join binary.
package testutil
