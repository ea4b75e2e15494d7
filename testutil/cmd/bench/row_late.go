package main

import "time"

const (
	lateTrials = 5
	lateness   = 3 * time.Second
	lagGoal    = 500 * time.Millisecond
)

var lateRow = row{
	name: "late", waits: true, measure: measureLate,
	method: "The server is started 3 s after the client's API is up, and the clock runs from the latter. " +
		"It stops when `ensure` exits, or when the member list of a client with `retry_join`, polled every 100 ms, shows the server. " +
		"Medians of five trials each, interleaved.",
}

func measureLate(l *lab) (result, error) {
	ours, peer := make([]time.Duration, lateTrials), make([]time.Duration, lateTrials)
	err := l.sideBySide(2*lateTrials, func(l *lab, i int) (err error) {
		// Apart, so that one trial's start-up does not slow the next.
		if err := l.sleep(time.Duration(i) * 4 * time.Second); err != nil {
			return err
		}
		if i%2 == 0 {
			peer[i/2], err = lateTrial(l, true)
		} else {
			ours[i/2], err = lateTrial(l, false)
		}
		return err
	})
	if err != nil {
		return result{}, err
	}
	return result{lines: []line{
		faster("The server comes up 3 s late", median(ours), "`retry_join`", median(peer), 5),
		{
			work: "The same, from the launch of the server's process", ours: span(median(ours) - lateness), peer: "`retry_join`: " + span(median(peer)-lateness),
			goal: "within " + span(lagGoal), met: median(ours)-lateness <= lagGoal,
		},
	}}, nil
}

func lateTrial(l *lab, retryJoin bool) (took time.Duration, err error) {
	server, err := l.unstarted(config{BootstrapExpect: 1})
	if err != nil {
		return 0, err
	}
	var cfg config
	if retryJoin {
		cfg.RetryJoin = []string{server.Target()}
	}
	client, err := l.agent(cfg)
	if err != nil {
		return 0, err
	}

	began, serverUp := time.Now(), make(chan error, 1)
	time.AfterFunc(lateness, func() { serverUp <- server.Start(l.ctx) })
	if retryJoin {
		var joined time.Time
		joined, err = l.whenSees(client, server, 2*time.Minute)
		took = joined.Sub(began)
	} else {
		took, err = l.timeJoin(l.ours("ensure", client.URL(), server.Target()), client, server)
	}
	if err := <-serverUp; err != nil {
		return 0, err
	}
	return took, err
}
