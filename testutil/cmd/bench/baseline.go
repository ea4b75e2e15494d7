package main

import (
	"flag"
	"fmt"
	"time"
)

var baseline = flag.String("baseline", "", "the `path` of an earlier consul-join, for some rows to compare with")

// builds gives the consul-join under test and, if there is one, the baseline.
func (p programs) builds() []string {
	if *baseline == "" {
		return []string{p.product}
	}
	return []string{p.product, *baseline}
}

// ofBaseline gives the same commands of the baseline, or none if there is no baseline.
func ofBaseline(ours ...command) (theirs []command) {
	if *baseline == "" {
		return nil
	}
	for _, c := range ours {
		theirs = append(theirs, append(command{*baseline}, c[1:]...))
	}
	return theirs
}

func timeBesideBaseline(work string, ours, earlier time.Duration) line {
	return line{
		work: work, ours: span(ours), peer: "the baseline: " + span(earlier),
		ratio: fmt.Sprintf("%.2f times as long", float64(ours)/float64(earlier)),
	}
}

func memoryBesideBaseline(work string, ours, earlier megabytes) line {
	return line{
		work: work, ours: ours.String(), peer: "the baseline: " + earlier.String(),
		ratio: fmt.Sprintf("%.2f times as much", float64(ours/earlier)),
	}
}
