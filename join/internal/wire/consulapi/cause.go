package consulapi

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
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
	failure := cluster.CallFailure{Cause: cluster.CallFailedOtherwise, Words: agentsWords(err)}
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

// agentsWords gives the agent's own text from the error of a call that it passed on to a server.
// It starts with the status where that says to try later.
func agentsWords(err error) string {
	status, _ := answerIn(err)
	switch {
	case Limits(err):
		return clip(status.Error())
	case status.Code == http.StatusInternalServerError:
		return clip(status.Body)
	}
	return err.Error()
}

// Limits reports whether the agent has turned a request down as one too many.
func Limits(err error) bool {
	status, _ := answerIn(err)
	return answeredWith(err, http.StatusTooManyRequests, http.StatusServiceUnavailable) && !status.isVaults()
}

// NothingListens tells a closed API from one that is slow, or is something else.
func NothingListens(err error) bool {
	call, failed := errors.AsType[*os.SyscallError](err)
	// By the system's word, because Windows has its own error numbers.
	return failed && (errors.Is(call, fs.ErrNotExist) || strings.Contains(call.Error(), "refused"))
}

// TimedOut reports whether the agent was still waiting when a call's time ran out.
func TimedOut(err error) bool { return errors.Is(err, context.DeadlineExceeded) }

// WaitedForAnother reports whether an error is that of a call which shared another's failed connection.
func WaitedForAnother(err error) bool { return strings.Contains(err.Error(), "lead thread") }

// IsDown reports whether a call failed because nothing serves the agent's address, and not for lack of time.
func IsDown(err error) bool {
	_, unanswered := errors.AsType[*transportError](err)
	return unanswered && report.AsFailure(err, report.CodeAgentUnreachable).Reason == report.CodeAgentUnreachable
}

// IsBadGateway reports whether a proxy in front of the agent says that it can't reach it.
func IsBadGateway(err error) bool { return answeredWith(err, http.StatusBadGateway) }

// IsDenial reports whether a call failed for want of a right.
func IsDenial(err error) bool {
	return err != nil && report.AsFailure(err, report.CodeAgentUnreachable).Reason == report.CodeAccessDenied
}
