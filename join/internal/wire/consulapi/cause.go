package consulapi

import (
	"errors"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// callCauses sorts Consul's words. The first row with words that are in the agent's answer decides.
var callCauses = []struct {
	words []string
	cause cluster.CallCause
}{
	{[]string{"concurrent connections"}, cluster.CallHitConnectionLimit},
	{[]string{"rpc rate limit"}, cluster.CallHitRPCRate},
	{[]string{"rate limit"}, cluster.CallHitOtherLimit},
	{[]string{"no cluster leader", "leadership lost", "not the leader", "leader not found"}, cluster.CallHadNoLeader},
	{[]string{"acl not found", "permission denied"}, cluster.CallWasDenied},
	{[]string{"x509"}, cluster.CallHadBadCertificate},
	{[]string{"tls:"}, cluster.CallFailedInTLS},
	{[]string{"eof", "connection reset", "broken pipe"}, cluster.CallWasHungUp},
}

// CallFailure says why a call through the agent to the servers failed. err may be nil.
func CallFailure(err error) cluster.CallFailure {
	switch {
	case err == nil:
		return cluster.CallFailure{}
	case errors.Is(err, cluster.ErrNoServers):
		return cluster.CallFailure{Cause: cluster.CallHadNoServers, Words: cluster.NoKnownServers}
	case TimedOut(err):
		return cluster.CallFailure{Cause: cluster.CallTimedOut, Words: cluster.NoAnswerInTime}
	}
	failure := cluster.CallFailure{Cause: cluster.CallFailedOtherwise, Words: AgentsWords(err)}
	isSaid := func(words string) bool { return strings.Contains(strings.ToLower(failure.Words), words) }
	for _, row := range callCauses {
		if slices.ContainsFunc(row.words, isSaid) {
			failure.Cause = row.cause
			break
		}
	}
	namesItsLimit := failure.Cause == cluster.CallHitConnectionLimit || failure.Cause == cluster.CallHitRPCRate
	if Limits(err) && !namesItsLimit {
		failure.Cause = cluster.CallHitOtherLimit
	}
	return failure
}
