// Package join gets a Consul agent into its cluster, keeps it there, and says
// why when it can't.
//
// Reach the agent with [NewClient], parse targets with [discover.Parse], and
// hand both to [New]. The [Joiner] then offers one rule in several loops:
//
//   - [Joiner.Check] and [Joiner.Explain] make one round and never join.
//   - [Joiner.Ensure] joins if needed, with backoff, and verifies.
//   - [Joiner.Watch] keeps the agent joined until its context ends.
//
// [Wait] blocks until the pool is in a given state, without joining.
//
// Each gives a [Report], whose [Reason] is a stable code. The package never
// prints and never exits. Text in a report can come from DNS or from Consul,
// so escape it before it reaches a terminal.
package join
