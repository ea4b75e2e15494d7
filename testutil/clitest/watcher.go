package clitest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// Watcher is a running watch, seen through its --listen address.
type Watcher struct {
	*Process
	listen netip.AddrPort
}

// Watch starts a watch that makes about ten rounds a second.
func Watch(t testing.TB, args ...string) *Watcher {
	t.Helper()
	listen := consultest.NewAddr(t)
	own := []string{"watch", "--listen", listen.String(), "--interval", "100ms", "--backoff-min", "50ms", "--backoff-max", "200ms"}
	w := &Watcher{Process: Start(t, slices.Concat(own, args)...), listen: listen}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("output of watch:\n%.4000s", w.Stderr())
		}
	})
	return w
}

// await polls a page until check accepts it.
func (w *Watcher) await(path string, check func(page string) error) {
	w.t.Helper()
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: Soon}
	consultest.Eventually(w.t, func() error {
		if w.Exited() {
			w.t.Fatalf("ended by itself: %s", w.result())
		}
		response, err := client.Get("http://" + w.listen.String() + path)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		if err != nil {
			return err
		}
		return check(string(page))
	})
}

// WaitReason waits for a round that ends with the reason, and returns its report.
func (w *Watcher) WaitReason(reason string) (report Report) {
	w.t.Helper()
	w.await("/status", func(page string) error {
		report = Report{}
		if json.Unmarshal([]byte(page), &report) != nil || report.Reason != reason {
			return fmt.Errorf("want reason %s in %s", reason, page)
		}
		return nil
	})
	return report
}

// WaitMetric waits until the metric, summed over its labels, has that value.
func (w *Watcher) WaitMetric(name string, want float64) {
	w.t.Helper()
	w.await("/metrics", func(page string) error {
		if got, found := sumOf(page, name); !found || got != want {
			return fmt.Errorf("%s is %v (found: %t), want %v", name, got, found, want)
		}
		return nil
	})
}

// WaitRounds returns after n rounds that both began and ended after the call.
func (w *Watcher) WaitRounds(n int) {
	w.t.Helper()
	var goal float64
	w.await("/metrics", func(page string) error {
		rounds, _ := sumOf(page, "consul_join_rounds_total")
		if goal == 0 {
			goal = rounds + float64(n+1)
		}
		if rounds < goal {
			return fmt.Errorf("%v rounds, want %v", rounds, goal)
		}
		return nil
	})
}

func sumOf(page, name string) (sum float64, found bool) {
	for line := range strings.Lines(page) {
		series, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		series, _, _ = strings.Cut(series, "{")
		if value, err := strconv.ParseFloat(text, 64); err == nil && series == name {
			sum, found = sum+value, true
		}
	}
	return sum, found
}
