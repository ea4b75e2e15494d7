package e2e

import (
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

func TestRequireCountsTheAddressesThatAreIn(t *testing.T) {
	t.Parallel()
	server, client := newPair(t, config{})
	late := consultest.NewUnstarted(t, config{})
	requiring := func(what string, more ...string) []string {
		return with(more, "--require", what, server.Target(), client.Target(), late.Target())
	}

	for _, met := range []string{"any", "server", "1", "2"} {
		check(t, client, requiring(met)...).isJoined()
	}
	for _, unmet := range []string{"3", "all"} {
		check(t, client, requiring(unmet)...).exits(1, "require_unmet").says("--require").finds(late.LANAddr(), "unreachable")
		ensure(t, client, requiring(unmet, "--retry-max", "1")...).exits(1, "require_unmet")
	}

	late.Start()
	ensure(t, client, requiring("any")...).isJoined()
	wantJoins(t, client, 0)
	check(t, client, requiring("all")...).exits(1, "join_needed")
	ensure(t, client, requiring("all")...).joins()
	check(t, client, requiring("3")...).isJoined()
	check(t, client, requiring("4")...).exits(1, "require_unmet")
	wantJoins(t, client, 1)
	wantOnePool(t, server, client, late)
}

func TestRequireAllNeedsEveryTargetToResolve(t *testing.T) {
	t.Parallel()
	server, client := newPair(t, config{})
	args := []string{"--dns-server", dnstest.New(t).Addr().String(), server.Target(), serversName}
	check(t, client, args...).isJoined()
	check(t, client, with(args, "--require", "all")...).exits(1, "require_unmet")
}

func TestRequireAllCountsAnAlias(t *testing.T) {
	t.Parallel()
	server, client := newPair(t, config{})
	alias := newBalancer(t, 0, server).Addr()
	check(t, client, "--require", "all", server.Target(), alias.String()).isJoined().finds(alias, "alias")
}

func TestRequireAllDoesNotMergeToGetThere(t *testing.T) {
	t.Parallel()
	server, client := newPair(t, config{})
	other := newServer(t, config{})
	ensure(t, client, "--require", "all", server.Target(), other.Target()).exits(78, "would_merge").atOnce()
	wantJoins(t, client, 0)
}

func TestRequireServerAcceptsAServerAtAnyAddress(t *testing.T) {
	t.Parallel()
	server, client, dead := newServer(t, config{}), newClient(t), consultest.NewAddr(t).String()
	check(t, client, "--require", "server", dead).exits(1, "not_joined")
	ensure(t, client, "--require", "server", server.Target()).joins()
	client.WaitLeader()
	check(t, client, "--require", "server", dead).isJoined()
	check(t, client, dead).exits(1, "not_joined")
}
