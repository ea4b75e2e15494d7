package main

import (
	"io"
	"testing"
	"time"
)

func TestAHealFailsTwoSecondsAfterItsTimer(t *testing.T) {
	for _, c := range causes {
		for late, fails := range map[time.Duration]bool{1900 * time.Millisecond: false, 2100 * time.Millisecond: true} {
			d := delay{cause: c, due: c.limit, until: c.limit + late}
			if err := judgeHeals(io.Discard, "", []heal{{}, {d.until, map[cause]delay{c: d}}}); (err != nil) != fails {
				t.Errorf("%s, %s late: got %v", c.name, late, err)
			}
		}
	}
}
