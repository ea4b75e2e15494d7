package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
)

const (
	surveyServers, surveyClients = 5, 10
	surveyRuns                   = 21
	surveyTimeGoal               = 5 * time.Second
	surveyMemoryGoal             = megabytes(100)
)

var surveyRow = row{
	name: "survey", measure: measureSurvey,
	method: "Five real servers and ten real clients, with encrypted gossip. `survey` is given one name for the servers. " +
		"Its peer is a shell loop that runs both commands against each server in turn, and pings nothing. Medians of 21 interleaved runs.",
}

func measureSurvey(l *lab) (result, error) {
	cfg := config{GossipKey: consultest.NewGossipKey()}
	servers, err := l.cluster(surveyServers, cfg)
	if err != nil {
		return result{}, err
	}
	for range surveyClients {
		if _, err := l.member(servers[0], cfg); err != nil {
			return result{}, err
		}
	}
	for _, server := range servers {
		if err := server.WaitAlive(l.ctx, surveyServers+surveyClients); err != nil {
			return result{}, err
		}
	}
	dns, err := l.dns(each(servers, (*agent).IP)...)
	if err != nil {
		return result{}, err
	}
	ours, err := l.survey(cfg.GossipKey, append(byName(dns), "--port", fmt.Sprint(servers[0].LANAddr().Port()))...)
	if err != nil {
		return result{}, err
	}
	if err := l.wantSurveyed(ours, surveyServers+surveyClients, 0); err != nil {
		return result{}, err
	}
	const loop = `set -e; for url; do "$0" members -http-addr "$url"; "$0" operator raft list-peers -http-addr "$url"; done`
	times, err := interleave(l.ctx, surveyRuns, command.time, ours, append(command{"sh", "-c", loop, l.consul}, each(servers, (*agent).URL)...))
	if err != nil {
		return result{}, err
	}
	return result{lines: []line{
		faster("`survey --reach`, five servers and ten clients", times[0], "`consul members` and `list-peers` on each server", times[1], 10),
	}}, nil
}

var surveyLargeRow = row{
	name: "survey-large", measure: measureSurveyLarge,
	method: "Five real servers answer RPC. Gossip is stood in for: at each server's IP, one compressed and encrypted member list is served from memory, " +
		"padded with copies of a real client, and one socket answers the pings of all, each at a loopback address of its own. " +
		"Every hundredth client drops both UDP and TCP. After a run that checks the result, medians of three runs at 5,000, and one run at 50,000. Peak resident memory is by GNU time.",
}

func measureSurveyLarge(l *lab) (result, error) {
	cfg := config{GossipKey: consultest.NewGossipKey()}
	servers, client, err := l.joinedClient(surveyServers, cfg)
	if err != nil {
		return result{}, err
	}
	var times [2]time.Duration
	var peaks [2]megabytes
	for i, trial := range []struct{ size, runs int }{{5_000, 3}, {50_000, 1}} {
		pool, err := l.standInPool(servers, client, cfg.GossipKey, trial.size)
		if err != nil {
			return result{}, err
		}
		if times[i], peaks[i], err = l.measureStandIn(pool, cfg.GossipKey, trial.size, trial.runs); err != nil {
			return result{}, err
		}
	}
	const small, large = "`survey --reach` at 5,000 members, 1% silent: ", "`survey --reach` at 50,000: "
	growth := func(what string, small, ours string, ratio float64) line {
		return line{work: large + what, ours: ours, peer: "at 5,000: " + small, ratio: fmt.Sprintf("%.1f times as much", ratio), goal: "at most 10 times", met: ratio <= 10}
	}
	return result{lines: []line{
		{work: small + "time", ours: span(times[0]), goal: "under 5 s", met: times[0] < surveyTimeGoal},
		{work: small + "memory", ours: peaks[0].String(), goal: "under 100 MB", met: peaks[0] < surveyMemoryGoal},
		growth("time", span(times[0]), span(times[1]), float64(times[1])/float64(times[0])),
		growth("memory", peaks[0].String(), peaks[1].String(), float64(peaks[1]/peaks[0])),
	}}, nil
}

func (l *lab) measureStandIn(pool *standInPool, key string, size, runs int) (time.Duration, megabytes, error) {
	ours, err := l.survey(key, pool.targets...)
	if err != nil {
		return 0, 0, err
	}
	if err := l.wantSurveyed(ours, size-pool.silent, pool.silent); err != nil {
		return 0, 0, err
	}
	times, peaks := make([]time.Duration, runs), make([]megabytes, runs)
	for i := range runs {
		began, before := time.Now(), pool.pings.Load()
		if peaks[i], err = ours.peak(l.ctx); err != nil {
			return 0, 0, err
		}
		times[i] = time.Since(began)
		if got := int(pool.pings.Load() - before); got < size-pool.silent {
			return 0, 0, fmt.Errorf("%d pings came for %d members that answer", got, size-pool.silent)
		}
	}
	return median(times), median(peaks), nil
}

func (l *lab) survey(key string, args ...string) (command, error) {
	dir, err := os.MkdirTemp("", "bench-survey-")
	if err != nil {
		return nil, err
	}
	l.onClose(func() { _ = os.RemoveAll(dir) })
	keyFile := filepath.Join(dir, "gossip.key")
	return append(command{l.product, "survey", "--reach", "--gossip-key-file", keyFile}, args...), os.WriteFile(keyFile, []byte(key), 0o600)
}

// wantSurveyed keeps a survey that did less than the whole work from passing for a fast one.
func (l *lab) wantSurveyed(survey command, answered, silent int) error {
	out, err := append(command{survey[0], survey[1], "--json"}, survey[2:]...).output(l.ctx)
	if err != nil {
		return err
	}
	var report struct {
		Pools []struct {
			Leaders []string
			Reach   struct {
				Answered int
				Silent   []struct{}
				Paths    []struct{ State string }
			}
		}
	}
	if err := json.Unmarshal([]byte(out), &report); err != nil || len(report.Pools) != 1 {
		return fmt.Errorf("want a survey of one pool, got %.2000s", out)
	}
	pool, working := report.Pools[0], 0
	for _, path := range pool.Reach.Paths {
		if path.State == "ok" {
			working++
		}
	}
	got := [...]int{len(pool.Leaders), pool.Reach.Answered, len(pool.Reach.Silent), working}
	if want := [...]int{1, answered, silent, surveyServers * (surveyServers - 1)}; got != want {
		return fmt.Errorf("the survey's leaders, answers, silent members and working paths are %v, want %v", got, want)
	}
	return nil
}
