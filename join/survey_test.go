package join_test

import (
	"context"
	"fmt"
	"log"
	"net/netip"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

// See whether a name leads to one cluster, and who leads it.
func ExampleSurvey() {
	targets, err := discover.Parse("consul.example.com")
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	report := join.Survey(ctx, join.SurveyConfig{Targets: targets, GossipKeyFile: "gossip.key", Reach: true})
	for _, pool := range report.Pools {
		fmt.Printf("%q has %d members, led by %q\n", pool.Datacenter, pool.Members.Alive, pool.Leaders)
	}
	for _, finding := range report.Findings {
		fmt.Printf("%s: %q\n", finding.Code, finding.Message)
	}
}

func surveyAt(ctx context.Context, t *testing.T, addr netip.AddrPort) join.SurveyReport {
	t.Helper()
	targets, err := discover.Parse(addr.String())
	if err != nil {
		t.Fatal(err)
	}
	return join.Survey(ctx, join.SurveyConfig{Targets: targets, Reach: true})
}

func wantOnlyFinding(t *testing.T, report join.SurveyReport, exitCode int, code join.Code) {
	t.Helper()
	if report.ExitCode() != exitCode || len(report.Findings) != 1 || report.Findings[0].Code != code {
		t.Errorf("want exit code %d and only %s from %+v", exitCode, code, report)
	}
}

func TestSurveyNeedsNoAgentAndLeavesNothingBehind(t *testing.T) {
	lone := consultest.New(t, consultest.Config{})
	goroutines := goleak.IgnoreCurrent()
	report := surveyAt(t.Context(), t, lone.LANAddr())
	goleak.VerifyNone(t, goroutines)
	wantOnlyFinding(t, report, 1, "no_servers")
	if len(report.Pools) != 1 || report.Pools[0].Reach.Answered != 1 || !slices.Equal(report.Pools[0].Via, []netip.AddrPort{lone.LANAddr()}) {
		t.Errorf("want one pool whose one member answered, got %+v", report.Pools)
	}

	// A pool that takes longer to read than a small one does gets a second, longer look.
	slow := netfault.Proxy(t, netip.AddrPort{}, 2500*time.Millisecond, lone.LANAddr())
	wantOnlyFinding(t, surveyAt(t.Context(), t, slow.Addr()), 1, "no_servers")
}

func TestSurveyThatReadsNothing(t *testing.T) {
	t.Parallel()
	wantOnlyFinding(t, join.Survey(t.Context(), join.SurveyConfig{}), 64, join.ReasonUsage)
	wantOnlyFinding(t, surveyAt(t.Context(), t, netfault.HugeLength(t, netip.AddrPort{}).Addr()), 1,
		join.ReasonUnconfirmed)

	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	wantOnlyFinding(t, surveyAt(ctx, t, netfault.Stall(t, netip.AddrPort{}).Addr()), 1, join.ReasonNoAnswer)
}
