// Package survey tests consul-join survey from outside, against real Consul
// agents, real packet filters and real Graphviz.
package survey
