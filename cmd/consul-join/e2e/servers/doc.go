// Package servers restarts, replaces and recovers the servers of real clusters
// that have gossip encryption, mutual TLS and ACLs that deny by default.
package servers
