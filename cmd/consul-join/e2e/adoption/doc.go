// Package adoption tests, on real agents, what consul-join does around the
// agent's start: preflight, and reading the agent's command line and tokens.
package adoption
