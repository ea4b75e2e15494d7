package child

import "os"

// Env is the least environment that a program needs, so that a developer's own
// CONSUL_* and proxy variables never reach a child.
func Env() []string {
	env := []string{}
	for _, name := range []string{"PATH", "TMPDIR", "SYSTEMROOT", "GOCOVERDIR"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}
