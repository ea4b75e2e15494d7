package child

import "os"

// Env is the least environment that a program needs, so that a developer's own
// CONSUL_* and proxy variables never reach a child.
func Env() []string {
	// So that consul-join never finds the host's agent, or another test's.
	env := []string{"CONSUL_JOIN_FIND_CONFIG=false"}
	for _, name := range []string{"PATH", "TMPDIR", "SYSTEMROOT", "GOCOVERDIR"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}
