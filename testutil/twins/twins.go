// Package twins has the everyday operations on a Consul cluster, and performs each on real agents: under
// `consul-join run`, or under plain retry_join. Plain Consul gets in at every step of each, so consul-join must too.
//
// All agents have one target, the DNS name of the servers. Consul takes its DNS server from /etc/resolv.conf alone, so
// each agent runs in namespaces of its own, as in a container. That needs Linux and root.
package twins

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// Operation is something that operators do to a cluster, or that happens to it.
type Operation struct {
	Name    string
	perform func(*site)
}

// Twin says how the agents of an operation are run.
type Twin struct {
	// ConsulJoin is the binary whose `run` starts every agent. Without one, the agents have retry_join.
	ConsulJoin string
	// RetryInterval is Consul's retry_interval. Zero keeps its default of 30 s.
	RetryInterval time.Duration
	// ACLs has every operation deny by default, and not only those that do so anyway.
	ACLs bool
}

// Step is a moment in an operation at which agents had to get into the cluster.
type Step struct {
	Name string
	// Took runs from the step's start until those agents and the servers list each other as alive. It leaves out the
	// election, which is luck.
	Took time.Duration
}

// Possible says why operations can't be performed on this host, or returns nil.
func Possible() error {
	probe := append(inOwnNamespaces("/dev/null"), "true")
	if out, err := exec.Command(probe[0], probe[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("giving an agent its own resolv.conf needs Linux, root and unshare: %w: %s", err, out)
	}
	return nil
}

// inOwnNamespaces runs what follows it with that resolv.conf. The shell stays as PID 1, so that a kill ends the agent
// and consul-join at one stroke, as a power cut does.
func inOwnNamespaces(resolvConf string) []string {
	return []string{
		"unshare", "--pid", "--kill-child", "--mount-proc",
		"sh", "-ec", `mount --bind "$0" /etc/resolv.conf; "$@"; exit`, resolvConf,
	}
}

// Perform runs the operation on a cluster of its own. It fails if an agent does not start, does not get in, or can't
// then read the cluster's data. The error has the end of each agent's log.
func (o Operation) Perform(ctx context.Context, twin Twin) (steps []Step, err error) {
	s := &site{ctx: ctx, twin: twin}
	defer s.close()
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			summary, _, _ := strings.Cut(cause.err.Error(), "\n") // a failed start quotes the whole log
			steps, err = s.steps, fmt.Errorf("%s: %s\n%s", s.doing, summary, s.logs())
		default:
			panic(cause)
		}
	}()
	s.open()
	o.perform(s)
	return s.steps, nil
}

// failure ends an operation early, so that operations read as plain lists of steps. It never leaves Perform.
type failure struct{ err error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}
