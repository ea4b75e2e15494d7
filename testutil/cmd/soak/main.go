// Soak keeps five real Consul servers and ten real clients under `consul-join
// watch` while it kills them, replaces them at new addresses and disturbs DNS.
//
//	soak [-duration 10m] [-seed N] [-baseline PATH] PATH-OF-CONSUL-JOIN
//
// No agent has a retry_join. Faults come in bursts of one to three, which last
// up to 8 s; every fourth burst takes down three to five servers, and with them
// the quorum. The seed fixes their order, though not their timing. It fails unless,
// within three minutes of each burst, all fifteen agents list exactly each other as
// alive and agree on a leader, every server has the data that the cluster began
// with, and every watcher reports joined and confirmed.
//
// It also fails if a cause holds up the one pool for over 2 s longer than the Consul
// timer that ends it; heal.go has the causes. With -baseline, the same faults are
// then made under that earlier consul-join, and its heals are shown beside these.
//
// Each watcher lives through the whole run, since a replacement takes over its
// agent's API address. It runs at --interval 1s and --backoff-max 2s, to age
// faster. Its /metrics are read each second, and the run fails if the median of
// its resident memory, descriptors or goroutines grows by more than a small
// allowance from the second quarter of the run to the last. It needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
)

const shortestRun = time.Minute

func main() {
	duration := flag.Duration("duration", 10*time.Minute, "how long to go on making faults")
	seed := flag.Uint64("seed", rand.Uint64N(1e6), "picks the faults; by default random")
	baseline := flag.String("baseline", "", "the `path` of an earlier consul-join to compare heals with")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: soak [-duration 10m] [-seed N] [-baseline PATH] PATH-OF-CONSUL-JOIN")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 {
		flag.Usage()
		os.Exit(64)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, flag.Arg(0), *baseline, *duration, *seed, os.Stdout)
	if ctx.Err() != nil {
		err = errors.New("interrupted; everything is stopped and removed")
	}
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "soak: seed %d: %v\n", *seed, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary, baseline string, duration time.Duration, seed uint64, out io.Writer) error {
	if duration < shortestRun {
		return fmt.Errorf("-duration must be at least %s, for the watchers to warm up", shortestRun)
	}
	if !consultest.OwnIPs {
		return errors.New("each agent needs a loopback address of its own: run this on Linux")
	}
	if _, err := exec.LookPath(baseline); baseline != "" && err != nil {
		return err
	}
	c, samples, err := soak(ctx, binary, duration, seed)
	if err != nil {
		return err
	}
	c.printFaults(out)
	err = errors.Join(judgeUsage(out, samples), judgeHeals(out, "consul-join", c.heals))
	if baseline != "" {
		earlier, _, baselineErr := soak(ctx, baseline, duration, seed)
		if baselineErr != nil {
			return errors.Join(err, fmt.Errorf("the baseline: %w", baselineErr))
		}
		_ = judgeHeals(out, "The baseline", earlier.heals) // its table shows what was overdue
	}
	if err == nil {
		fmt.Fprintf(out, "\nPassed with seed %d: every heal was on time, and the watchers stayed flat.\n", seed)
	}
	return err
}

// soak makes faults under the watchers of one binary, and returns their metrics by host name.
func soak(ctx context.Context, binary string, length time.Duration, seed uint64) (*chaos, map[string][]sample, error) {
	binary, err := exec.LookPath(binary)
	if err != nil {
		return nil, nil, err
	}
	fmt.Fprintf(os.Stderr, "soak: %s with seed %d, for %s\n", binary, seed, length)
	f := &fleet{}
	defer f.close()
	if err := f.start(ctx, binary); err != nil {
		return nil, nil, err
	}
	if _, err := f.settle(ctx); err != nil {
		return nil, nil, fmt.Errorf("at the start: %w", err)
	}
	if err := f.markLog(); err != nil {
		return nil, nil, err
	}

	stopSampling := f.sampleEverySecond(ctx)
	c := newChaos(f, seed)
	err = c.run(ctx, length)
	samples := stopSampling()
	if err != nil {
		return nil, nil, err
	}
	return c, samples, f.stopWatchers()
}
