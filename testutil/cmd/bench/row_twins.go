package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/consul-join/consul-join/testutil/twins"
)

const (
	twinsGoal = 2 * time.Second
	// twinsAtOnce is how many clusters run at once. They mostly wait, but more would slow each other's starts.
	twinsAtOnce = 4
)

var (
	twinsNamed  = flag.String("twins", "", "in the row twins, only the operations whose name has this `text`")
	twinsTrials = flag.Int("twins-trials", 1, "in the row twins, the `number` of trials, whose median counts")
)

var twinsRow = row{
	name: "twins", measure: measureTwins,
	method: "Each everyday operation is performed on one cluster whose agents all start through `run`, and on another " +
		"whose agents have `retry_join`. The target is a DNS name, and gossip has its default intervals. " +
		"The clock runs from the launch of the agents until they and the servers list each other as alive, " +
		"read every 100 ms. One trial each way, or the median of `-twins-trials`.",
}

func measureTwins(l *lab) (result, error) {
	if err := twins.Possible(); err != nil {
		return result{}, err
	}
	operations := slices.DeleteFunc(slices.Clone(twins.Operations), func(o twins.Operation) bool {
		return !strings.Contains(o.Name, *twinsNamed)
	})
	if len(operations) == 0 || *twinsTrials < 1 {
		return result{}, fmt.Errorf("-twins %q and -twins-trials %d leave nothing to measure", *twinsNamed, *twinsTrials)
	}
	ours, plain := make([]trials, len(operations)), make([]trials, len(operations))
	group, ctx := errgroup.WithContext(l.ctx)
	group.SetLimit(twinsAtOnce)
	repeat := func(operation twins.Operation, twin twins.Twin, into *trials) {
		group.Go(func() error {
			for range *twinsTrials {
				steps, err := operation.Perform(ctx, twin)
				if err != nil {
					return fmt.Errorf("%s, with %+v: %w", operation.Name, twin, err)
				}
				*into = append(*into, steps)
			}
			return nil
		})
	}
	for i, operation := range operations {
		repeat(operation, twins.Twin{ConsulJoin: l.product}, &ours[i])
		repeat(operation, twins.Twin{}, &plain[i])
	}
	if err := group.Wait(); err != nil {
		return result{}, err
	}
	return compareTwins(operations, ours, plain), nil
}

// trials are the steps of one operation, once for each time that it was performed.
type trials [][]twins.Step

func (t trials) median(step int) time.Duration {
	var times []time.Duration
	for _, steps := range t {
		times = append(times, steps[step].Took)
	}
	return median(times)
}

// compareTwins gives a table of every step, and holds the goal against the step at which `run` does worst.
func compareTwins(operations []twins.Operation, ours, plain []trials) result {
	steps := &table{
		title:  "Everyday operations: the time to get in",
		header: []string{"Operation", "Step", "`run`", "`retry_join`", "Later by"},
	}
	var worst line
	var worstLag time.Duration
	for i, operation := range operations {
		for j, step := range ours[i][0] {
			took, plainTook := ours[i].median(j), plain[i].median(j)
			lag := took - plainTook
			later := fmt.Sprintf("%+.1f s", lag.Seconds())
			steps.add(operation.Name, step.Name, span(took), span(plainTook), later)
			if len(steps.rows) > 1 && lag <= worstLag {
				continue
			}
			worstLag = lag
			worst = line{
				work: fmt.Sprintf("The worst step. %s: %s", operation.Name, step.Name),
				ours: span(took), peer: "`retry_join`: " + span(plainTook), ratio: later,
				goal: "at most " + span(twinsGoal) + " later", met: lag <= twinsGoal,
			}
		}
	}
	return result{lines: []line{worst}, table: steps}
}
