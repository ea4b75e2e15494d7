// Package join gets a Consul agent into its cluster, keeps it there, and says
// why when it can't.
//
// Find the agent with [agent.Find], parse targets with [discover.Parse], and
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
//   - [Config] says what to do: which agent, which targets, what policy and pace.
//   - [agent.Profile] says how the agent is set up: its API, tokens, TLS files and gossip key.
//   - [ClientConfig] is for an agent that can't be found, such as one on another host.
//     [NewClientFromAPI] takes the same from consul/api's configuration.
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
