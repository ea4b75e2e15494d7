// Package consultest starts real Consul agents on loopback, without root, tuned
// to elect a leader in two seconds and to notice a failure in one.
//
// Tests use [New], [NewUnstarted] and [NewCluster], whose agents fail the test
// on an error and are removed when it ends:
//
//	cluster := consultest.NewCluster(t, 3, consultest.Config{})
//	client := consultest.New(t, consultest.Config{Name: "web-7"})
//	client.Join(cluster[0])
//	client.WaitLeader()
//
// Programs use [Start], [Configure] and [StartCluster], which return errors.
// Either way an agent dies with the process that started it.
//
// On Linux each agent has a 127.x address of its own and all share one set of
// ports, so a target needs no port. Those are Consul's default ports, unless
// something on the host has bound them on every address. Elsewhere all agents
// are at 127.0.0.1, on ports of their own: see [NeedOwnIPs].
package consultest
