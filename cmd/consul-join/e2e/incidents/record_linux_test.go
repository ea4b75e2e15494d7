package incidents

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

var recordInto = flag.String("record-metrics", "", "the directory for the recordings that the alerts are tested on")

const (
	scrapeInterval = 15 * time.Second
	scrapes        = 29 // seven minutes
)

// TestRecordMetrics saves what watchers serve during two events, as promtool's input_series.
// Consul and the watchers have their default timing.
func TestRecordMetrics(t *testing.T) {
	if *recordInto == "" {
		t.Skip("it takes seven minutes, and runs with -record-metrics")
	}
	netns.Need(t) // for root
	for name, event := range map[string]func(t *testing.T, servers consultest.TestCluster, disks []string){
		"full_disks": func(t *testing.T, servers consultest.TestCluster, disks []string) {
			for _, disk := range disks {
				fill(t, disk, 0)
			}
			keepWriting(t, servers[0], 100<<10)
		},
		"rolling_restart": func(t *testing.T, servers consultest.TestCluster, _ []string) {
			keepWriting(t, servers[0], 1)
			for range 2 { // the worst order: it stops the leader each time
				for range servers {
					leader := servers.Leader()
					leader.Restart()
					leader.WaitLeader()
					time.Sleep(20 * time.Second)
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := config{DefaultGossip: true, Extra: "performance { raft_multiplier = 5 }"}
			servers, disks := serversWithSmallRaftDisks(t, cfg)
			watched := map[string]*agent{"s1": servers[0], "s2": servers[1], "s3": servers[2]}
			watched["client"] = newClient(t, servers[0], cfg)
			listeners := map[string]netip.AddrPort{}
			for instance, a := range watched {
				listeners[instance] = consultest.NewAddr(t)
				args := []string{"watch", "--listen", listeners[instance].String(), "--http-addr", a.URL()}
				clitest.Start(t, append(args, servers.Targets()...)...)
				waitReadyz(t, listeners[instance], http.StatusOK, "joined")
			}
			recording := make(chan string)
			go func() { recording <- scrape(listeners) }()
			time.Sleep(2 * scrapeInterval)
			event(t, servers, disks)
			must(t, os.WriteFile(filepath.Join(*recordInto, name+".yml"), []byte(<-recording), 0o600))
		})
	}
}

func scrape(listeners map[string]netip.AddrPort) string {
	values := map[string]*[scrapes]string{}
	ticker := time.NewTicker(scrapeInterval)
	defer ticker.Stop()
	for i := range scrapes {
		for instance, listener := range listeners {
			for line := range strings.Lines(metricsAt(listener)) {
				series, value, _ := strings.Cut(strings.TrimSpace(line), " ")
				name, labels, _ := strings.Cut(strings.TrimSuffix(series, "}"), "{")
				// promtool's clock starts in 1970, where a real timestamp means nothing.
				if !strings.HasPrefix(name, "consul_join_") || strings.Contains(name, "timestamp") {
					continue
				}
				labels = strings.TrimSuffix(fmt.Sprintf(`job="consul-join",instance=%q,%s`, instance, labels), ",")
				series = name + "{" + labels + "}"
				if values[series] == nil {
					values[series] = new([scrapes]string)
				}
				values[series][i] = value
			}
		}
		<-ticker.C
	}
	var text strings.Builder
	for _, series := range slices.Sorted(maps.Keys(values)) {
		samples := values[series][:]
		for i := range samples {
			if samples[i] == "" {
				samples[i] = "stale"
			}
		}
		fmt.Fprintf(&text, "- series: %s\n  values: %s\n", series, strings.Join(samples, " "))
	}
	return text.String()
}

func metricsAt(listener netip.AddrPort) string {
	response, err := http.Get("http://" + listener.String() + "/metrics")
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	return string(page)
}
