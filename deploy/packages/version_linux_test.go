package main

import (
	"testing"
	"time"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
)

func TestPackageVersionsSortAsTheCommitsDo(t *testing.T) {
	t.Parallel()
	need(t, "dpkg", "rpm")
	older := "0~0"
	for minute, c := range []struct{ described, want string }{
		{"fa2b3c4", "0.0.0~20260102030000.fa2b3c4"},
		{"1234567-dirty", "0.0.0~20260102030100.1234567.dirty"},
		{"dev", "0.0.0~20260102030200.dev"},
		{"nightly/2-1-g1a2b3c4", "0.0.0~20260102030300.nightly.2.1.g1a2b3c4"},
		{"v0.1.0", "0.1.0"},
		{"v1.2.3-rc.1", "1.2.3~rc.1"},
		{"v1.2.3-rc.1-2-g1a2b3c4", "1.2.3~rc.1+2.g1a2b3c4"},
		{"v1.2.3-rc.2", "1.2.3~rc.2"},
		{"v1.2.3", "1.2.3"},
		{"v1.2.3-dirty", "1.2.3+0.dirty"},
		{"v1.2.3-4-gfa2b3c4", "1.2.3+4.gfa2b3c4"},
		{"v1.2.3-10-g1a2b3c4-dirty", "1.2.3+10.g1a2b3c4.dirty"},
		{"1.2.4", "1.2.4"},
	} {
		got, err := packageVersion(c.described, time.Date(2026, 1, 2, 3, minute, 0, 0, time.UTC))
		if err != nil || got != c.want {
			t.Fatalf("%s: got %q, %v; want %q", c.described, got, err, c.want)
		}
		deploytest.Run(t, "dpkg", "--validate-version", got)
		deploytest.Run(t, "dpkg", "--compare-versions", older, "lt", got)
		if order := deploytest.Run(t, "rpm", "--eval", `%{lua:print(rpm.vercmp("`+older+`", "`+got+`"))}`); order != "-1\n" {
			t.Errorf("rpm compares %s with %s as %s", older, got, order)
		}
		older = got
	}
}
