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
// [Joiner.Doctor], [Survey] and [Preflight] only look. Whether two pools are one
// cluster is decided for all of them by one judge, on the evidence that each has.
//
// # Three kinds of settings
//
//   - [ClientConfig] says how to reach the agent: its address, a token, TLS.
//     [NewClientFromAPI] takes the same from consul/api's configuration.
//   - [Config] says what to do: which agent, which targets, what policy and pace.
//   - [Configured], a part of Config, is optional. It holds what the agent's own
//     configuration files say and its API does not, such as the gossip key.
//
// # Results
//
// Only [New] and the constructors of a [Client] return an error, for settings that can't work.
// Ensure and the others report failure in their [Report]: test [Report.Err], or
// switch on its [Reason], which is a stable code.
//
// The package never prints and never exits. Text in a report can come from DNS
// or from Consul, so escape it before it reaches a terminal.
package join
