// Package evidence holds the consul-join binary to the two sentences of the join
// rule, on real agents: it joins only where two Raft logs can't meet, and says
// joined only where the cluster would. It also shows that clusters still heal.
package evidence
