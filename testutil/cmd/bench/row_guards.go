package main

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

var guardsRow = row{
	name: "guards", measure: measureGuards,
	method: "Each guard is asked whether the agent is in the cluster that the targets name, and exit code 0 is yes. " +
		"The filters are `grep 'num_peers = [1-9]'`, scored on servers only; `grep 'known_servers = [1-9]'`, on clients only; " +
		"and `grep -wF` for any of the targets. The situations were chosen to cover the ways in which a guard can be wrong, " +
		"so the scores are not how often each is wrong in production.",
}

// guard is a command whose exit code says whether to skip the join.
type guard struct {
	name    string
	command func(programs, situation) command // nil where the guard is not meant for the agent's role
}

var guards = []guard{
	{"`check`", func(p programs, s situation) command {
		return p.ours("check", s.agent.URL(), append([]string{"--dns-server", s.dns.Addr().String()}, s.targets...)...)
	}},
	{"`consul info | grep num_peers`", func(p programs, s situation) command {
		if !s.server {
			return nil
		}
		return p.piped("info", s.agent.URL(), `grep 'num_peers = [1-9]'`)
	}},
	{"`consul info | grep known_servers`", func(p programs, s situation) command {
		if s.server {
			return nil
		}
		return p.piped("info", s.agent.URL(), `grep 'known_servers = [1-9]'`)
	}},
	{"`consul members | grep TARGET`", func(p programs, s situation) command {
		return p.piped("members", s.agent.URL(), `grep -wF "$1"`, strings.Join(s.targets, "\n"))
	}},
}

func measureGuards(l *lab) (result, error) {
	var mu sync.Mutex
	scored := make([][][]string, len(scenes))
	right, asked := make([]int, len(guards)), make([]int, len(guards))
	err := l.sideBySide(len(scenes), func(l *lab, scene int) error {
		dns, err := l.dns()
		if err != nil {
			return err
		}
		return scenes[scene](stage{l, dns, func(s situation) error {
			mu.Lock()
			defer mu.Unlock()
			s.dns = dns
			cells, err := score(l, s, right, asked)
			scored[scene] = append(scored[scene], cells)
			return err
		}})
	})
	if err != nil {
		return result{}, err
	}
	t := &table{title: "Is the agent joined?", header: []string{"Situation", "Right answer"}, rows: slices.Concat(scored...)}
	totals := []string{"**Right**", ""}
	for i, g := range guards {
		t.header = append(t.header, g.name)
		totals = append(totals, fmt.Sprintf("**%d of %d**", right[i], asked[i]))
	}
	t.add(totals...)
	return result{table: t}, nil
}

// score asks each guard, adds to its totals, and returns the situation's row.
func score(l *lab, s situation, right, asked []int) ([]string, error) {
	cells := []string{s.name, map[bool]string{true: "yes", false: "no"}[s.joined]}
	for i, g := range guards {
		c := g.command(l.programs, s)
		if c == nil {
			cells = append(cells, "n/a")
			continue
		}
		joined, err := c.succeeds(l.ctx)
		if err != nil {
			return nil, err
		}
		asked[i]++
		if joined == s.joined {
			right[i]++
			cells = append(cells, "right")
		} else {
			cells = append(cells, "**wrong**")
		}
	}
	return cells, nil
}
