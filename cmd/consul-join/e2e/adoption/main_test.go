package adoption

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// These tests mostly wait for elections, so more of them can run at once than
// there are cores. A -parallel flag still wins.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

type (
	agent  = consultest.TestAgent
	config = consultest.Config
)

// noProbes keeps an agent from noticing a failure while a test lasts.
const noProbes = `gossip_lan { probe_interval = "10m" }` + "\n"

func parallel(t *testing.T) {
	t.Helper()
	t.Parallel()
	consultest.NeedOwnIPs(t)
}

func newServer(t *testing.T, cfg config) *agent {
	t.Helper()
	return consultest.NewCluster(t, 1, cfg)[0]
}

func lan(agents ...*agent) (addrs []string) {
	for _, a := range agents {
		addrs = append(addrs, a.LANAddr().String())
	}
	return addrs
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o700))
	must(t, os.WriteFile(name, []byte(text), 0o600))
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	must(t, err)
	return string(text)
}

// unset takes settings out of an agent's own file, which leaves them to Consul's defaults.
func unset(t *testing.T, a *agent, keys ...string) {
	t.Helper()
	name := filepath.Join(a.ConfigDir(), "10-agent.json")
	var settings map[string]json.RawMessage
	must(t, json.Unmarshal([]byte(read(t, name)), &settings))
	for _, key := range keys {
		delete(settings, key)
	}
	text, err := json.Marshal(settings)
	must(t, err)
	write(t, name, string(text))
}

// flight is a finished preflight. Its assertions can be chained.
type flight struct {
	Clear, Changed bool
	Addresses      []netip.AddrPort
	Warnings       []string
	Findings       []struct{ Code, Severity, Message, Fix string }
	Checks         []struct{ Name, Result string }

	t      *testing.T
	result clitest.Result
}

func preflight(t *testing.T, a *agent, args ...string) flight {
	t.Helper()
	result := clitest.Run(t, append([]string{"preflight", "--json", "--config-dir", a.ConfigDir()}, args...)...)
	f := flight{t: t, result: result}
	if err := json.Unmarshal([]byte(result.Stdout), &f); err != nil {
		t.Fatalf("%v: %s", err, result)
	}
	return f
}

func (f flight) finds(code int, findings []string) flight {
	f.t.Helper()
	f.result.WantCode(code)
	var got []string
	for _, finding := range f.Findings {
		if got = append(got, finding.Severity+" "+finding.Code); finding.Message == "" || finding.Fix == "" {
			f.t.Errorf("a finding lacks its message or fix: %s", f.result)
		}
	}
	if f.Clear != (code == 0) || !slices.Equal(got, findings) {
		f.t.Fatalf("findings %q, want %q: %s", got, findings, f.result)
	}
	return f
}

// refuses asserts 78, with this finding alone.
func (f flight) refuses(code string) flight {
	f.t.Helper()
	return f.finds(78, []string{"error " + code}).gives()
}

// clears asserts 0, with these warnings alone.
func (f flight) clears(codes ...string) flight {
	f.t.Helper()
	var findings []string
	for _, code := range codes {
		findings = append(findings, "warning "+code)
	}
	return f.finds(0, findings)
}

func (f flight) gives(agents ...*agent) flight {
	f.t.Helper()
	var want []netip.AddrPort
	for _, a := range agents {
		want = append(want, a.LANAddr())
	}
	if slices.SortFunc(want, netip.AddrPort.Compare); !slices.Equal(f.Addresses, want) {
		f.t.Errorf("addresses %v, want %v: %s", f.Addresses, want, f.result)
	}
	return f
}

func (f flight) says(texts ...string) flight {
	f.t.Helper()
	f.result.WantOutput(texts...)
	return f
}

// waitInCatalog waits until the service is in the catalog, on that agent's node and address.
func waitInCatalog(t *testing.T, server *agent, service string, a *agent) {
	t.Helper()
	consultest.Eventually(t, func() error {
		found, _, err := server.API().Health().Service(service, "", true, nil)
		if err == nil && (len(found) != 1 || found[0].Node.Address != a.IP().String()) {
			err = fmt.Errorf("%d healthy instances of %s, want one at %s", len(found), service, a.IP())
		}
		return err
	})
}
