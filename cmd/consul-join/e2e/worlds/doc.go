// Package worlds tests on real agents that every command gives the same answer,
// that nothing which they allow brings two Raft logs together, and that clusters
// still form and heal.
package worlds
