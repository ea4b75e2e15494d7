package evidence

import (
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// These tests mostly wait for elections and timeouts, so more of them can run
// at once than there are cores. A -parallel flag still wins.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "5"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// reach is the evidence that a site's security leaves within reach of consul-join.
type reach struct {
	hiddenKey bool
	tls       bool // RPC demands a certificate
	noFiles   bool // and none is to be found
}

var (
	full      = reach{}
	fullByTLS = reach{tls: true}
	keyOnly   = reach{tls: true, noFiles: true}
	rpcOnly   = reach{hiddenKey: true}
	rpcByTLS  = reach{hiddenKey: true, tls: true}
	neither   = reach{hiddenKey: true, tls: true, noFiles: true}
)

func (r reach) String() string {
	name := "key"
	if r.hiddenKey {
		name = "no key"
	}
	switch {
	case r.noFiles:
		return name + ", no RPC"
	case r.tls:
		return name + ", RPC by TLS"
	}
	return name + ", plain RPC"
}

// site is one test's agents. All share a gossip key and a CA, so nothing but
// the rule keeps their clusters apart.
type site struct {
	reach
	t   *testing.T
	cfg config
}

func newSite(t *testing.T, r reach) site {
	t.Helper()
	consultest.NeedOwnIPs(t)
	s := site{reach: r, t: t, cfg: config{GossipKey: consultest.NewGossipKey(), HideKey: r.hiddenKey, Extra: loudGossip}}
	if r.tls {
		s.cfg.CA, s.cfg.HideTLS = consultest.NewCA(), r.noFiles
	}
	return s
}

// atEach runs the test side by side, at a site with each reach.
func atEach(t *testing.T, reaches []reach, test func(*testing.T, site)) {
	t.Parallel()
	for _, r := range reaches {
		t.Run(r.String(), func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t, r))
		})
	}
}

// with is the site's configuration, changed.
func (s site) with(change func(*config)) config {
	change(&s.cfg)
	return s.cfg
}

func (s site) args(a *agent, more []string) []string {
	args := []string{"--http-addr", a.URL()}
	if !s.noFiles {
		args = append(args, "--config-dir", a.ConfigDir())
	}
	return slices.Concat(args, more)
}

func (s site) start(command string, a *agent, args ...string) *clitest.Process {
	s.t.Helper()
	return clitest.Start(s.t, slices.Concat([]string{command, "--json"}, s.args(a, args))...)
}

func (s site) check(a *agent, args ...string) clitest.Outcome {
	s.t.Helper()
	return s.start("check", a, append([]string{"--timeout", "30s"}, args...)...).Outcome()
}

func (s site) ensure(a *agent, args ...string) clitest.Outcome {
	s.t.Helper()
	return s.start("ensure", a, args...).Outcome()
}

// try is ensure where it may go on retrying what will never work.
func (s site) try(a *agent, args ...string) clitest.Outcome {
	s.t.Helper()
	return s.ensure(a, append([]string{"--retry-max", "2"}, args...)...)
}

func (s site) watch(a *agent, args ...string) *clitest.Watcher {
	s.t.Helper()
	return clitest.Watch(s.t, s.args(a, args)...)
}
