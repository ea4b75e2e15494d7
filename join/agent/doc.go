// Package agent finds this host's Consul agent, and reads how it is set up.
//
// [Find] gives a [Profile], which package join takes in place of an address,
// tokens, TLS files and a gossip key:
//
//	profile, err := agent.Find(ctx, agent.Options{})
//	joiner, err := join.New(join.Config{Profile: profile, Targets: targets})
//
// What is found is trusted no further than its owner. A process counts only if
// it belongs to root, to the caller or to Consul's user, and a program that a
// retry_join names runs with the rights of whoever wrote that file.
package agent
