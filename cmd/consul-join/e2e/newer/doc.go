// Package newer tests what only newer Consul agents have. Each test skips
// itself unless the Consul in CONSUL_BIN is new enough.
package newer
