package main

import (
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
	"github.com/consul-join/consul-join/testutil/internal/loopback"
	"github.com/consul-join/consul-join/testutil/netfault"
)

const (
	fleetSize  = 5_000
	fleetOnset = 30 * time.Second // by then the backoff is at its longest
)

var fleetWindow = flag.Duration("fleet-window", time.Minute, "how long the fleet row counts; 10m30s takes in two renewals of an alias")

var fleetRow = row{
	name: "fleet", waits: true, measure: measureFleet,
	method: "One watcher of a client of three servers is counted for at least `-fleet-window`, a minute by default, " +
		"from the end of one round to the end of another. Each cell is its rate a second times 5,000; " +
		"no fleet of that size was run. Proxies count at the agent's API and at each target address. " +
		"The agent passes each request for the status or the catalog on to a server, if it has one; " +
		"its other reads stay on the host. DNS queries are for a CNAME, with a TTL of 0 unless the case gives one. " +
		"Connections are those that something accepted, so a dial to a dead server is not among them. " +
		"An exchange is a connection that carried a pool read or a join, each of which moves the whole member list. " +
		"Behind a load balancer a pool read recurs every five minutes, so only a longer window gives its rate. " +
		"An outage of all servers ends just after a round, when a new server appears at a target's address.",
}

// fleetCase is a state of the servers, and how the targets lead to them.
type fleetCase struct {
	name     string
	balanced bool
	killed   int
	ttl      uint32
}

var fleetCases = []fleetCase{
	{name: "Quiet, servers as targets"},
	{name: "Quiet, behind a load balancer, with a TTL of 5 minutes", balanced: true, ttl: 300},
	{name: "Quorum lost, servers as targets", killed: 2},
	{name: "All servers down, servers as targets", killed: 3},
	{name: "All servers down, behind a load balancer", killed: 3, balanced: true},
}

// tally is the counts at the end of a round, in the order of fleetColumns.
type tally struct {
	at     time.Time
	counts []int
}

var fleetColumns = []string{"Local reads", "Requests for servers", "DNS queries", "Connections", "Exchanges", "Joins"}

const requestsColumn, queriesColumn, joinsColumn = 1, 2, 5

// fleetRun is one build in one case. In an outage its first round is the first that could see it.
type fleetRun struct {
	rounds []tally
	heal   time.Duration
}

func measureFleet(l *lab) (result, error) {
	if *fleetWindow < time.Minute {
		return result{}, errors.New("-fleet-window must be at least 1m")
	}
	builds := l.builds()
	runs := make([]fleetRun, len(fleetCases)*len(builds))
	err := l.sideBySide(len(runs), func(l *lab, i int) (err error) {
		c := fleetCases[i/len(builds)]
		l.product = builds[i%len(builds)]
		if err := l.sleep(time.Duration(i) * 4 * time.Second); err != nil { // fewer agents start at once
			return err
		}
		if runs[i], err = c.run(l); err != nil {
			return fmt.Errorf("%s, under %s: %w", c.name, l.product, err)
		}
		return nil
	})
	if err != nil {
		return result{}, err
	}
	header := append([]string{"State", "Build", "A round every"}, fleetColumns...)
	found := result{table: &table{title: "What 5,000 watchers cost each second", header: header}}
	for i, c := range fleetCases {
		own := runs[i*len(builds):][:len(builds)]
		found.lines = append(found.lines, c.goals(own)...)
		for j, run := range own {
			c.addRows(found.table, []string{"consul-join", "the baseline"}[j], run.rounds)
		}
	}
	return found, nil
}

// goals takes the run of the build under test, and then the baseline's if there is one.
func (c fleetCase) goals(runs []fleetRun) []line {
	under := func(column int, goal float64) line {
		ours := fleetRate(runs[0].rounds, column)
		found := line{
			work: fmt.Sprintf("5,000 watchers. %s. %s", c.name, fleetColumns[column]),
			ours: fmt.Sprintf("%.0f/s", ours), goal: fmt.Sprintf("under %g/s", goal), met: ours < goal,
		}
		if len(runs) > 1 {
			found.peer = fmt.Sprintf("the baseline: %.0f/s", fleetRate(runs[1].rounds, column))
		}
		return found
	}
	switch {
	case c.killed == 0:
		return []line{under(requestsColumn, 250), under(queriesColumn, 250)}
	case runs[0].heal == 0:
		return nil
	}
	heal := line{work: c.name + ". The heal after that", ours: span(runs[0].heal)}
	if len(runs) > 1 {
		const jitter = 2 * time.Second // a fifth of the longest backoff
		heal.peer, heal.goal = "the baseline: "+span(runs[1].heal), "no slower, beyond the backoff's 2 s of jitter"
		heal.met = runs[0].heal <= runs[1].heal+jitter
	}
	return []line{under(joinsColumn, 20), heal}
}

func fleetRate(rounds []tally, column int) float64 {
	first, last := rounds[0], rounds[len(rounds)-1]
	return float64(last.counts[column]-first.counts[column]) * fleetSize / last.at.Sub(first.at).Seconds()
}

func (c fleetCase) addRows(t *table, build string, rounds []tally) {
	add := func(name string, rounds []tally) {
		n := len(rounds) - 1
		cells := []string{name, build, span(rounds[n].at.Sub(rounds[0].at) / time.Duration(n))}
		for column := range fleetColumns {
			cells = append(cells, fmt.Sprintf("%.0f", fleetRate(rounds, column)))
		}
		t.add(cells...)
	}
	steady := slices.IndexFunc(rounds, func(t tally) bool { return t.at.Sub(rounds[0].at) >= fleetOnset })
	if c.killed == 0 || steady == len(rounds)-1 {
		add(c.name, rounds)
		return
	}
	add(c.name+": first "+span(rounds[steady].at.Sub(rounds[0].at)), rounds[:steady+1])
	add(c.name+": after that", rounds[steady:])
}

func (c fleetCase) run(l *lab) (fleetRun, error) {
	// A false failure on a busy machine would be news, and the case no longer quiet.
	cfg := config{}
	if c.killed == 0 {
		cfg = consultest.Steady(cfg)
	}
	servers, client, err := l.joinedClient(3, cfg)
	if err != nil {
		return fleetRun{}, err
	}
	m, err := c.startMeters(l, servers, client)
	if err = errors.Join(err, l.awaitConfirmed(client)); err != nil {
		return fleetRun{}, err
	}
	port := strconv.Itoa(int(m.doors[0].Addr().Port()))
	w, err := l.watch(m.api.URL(), append(byName(m.dns), "--port", port)...)
	if err != nil {
		return fleetRun{}, err
	}
	if err := w.nextJoinedRound(); err != nil {
		return fleetRun{}, err
	}
	if c.killed > 0 {
		kill(servers[:c.killed]...)
		if !c.balanced {
			for _, door := range m.doors[:c.killed] {
				door.Close()
			}
		}
		if _, err := w.nextRound(); err != nil {
			return fleetRun{}, err
		}
	}
	run := fleetRun{rounds: []tally{m.read()}}
	for time.Since(run.rounds[0].at) < *fleetWindow {
		if _, err := w.nextRound(); err != nil {
			return fleetRun{}, err
		}
		run.rounds = append(run.rounds, m.read())
	}
	if c.killed == len(servers) {
		run.heal, err = timeHeal(l, w, m.doors[0], client)
	}
	return run, err
}

// timeHeal puts a new server behind a door, just after a round.
func timeHeal(l *lab, w *watcher, door *netfault.Server, client *agent) (time.Duration, error) {
	fresh, err := l.cluster(1, config{})
	if err != nil {
		return 0, err
	}
	// The first of these may have ended while that server started.
	if err := errors.Join(w.await(false), w.await(false)); err != nil {
		return 0, err
	}
	door.Close()
	began := time.Now()
	if _, err := l.proxy(door.Addr(), fresh...); err != nil {
		return 0, err
	}
	joined, err := l.whenSees(client, fresh[0], time.Minute)
	return joined.Sub(began), err
}

// meters stand between a watcher and all that it talks to.
type meters struct {
	api   *netfault.APIProxy
	dns   *dnstest.Server
	doors []*netfault.Server
}

func (c fleetCase) startMeters(l *lab, servers consultest.Cluster, client *agent) (m meters, err error) {
	if m.doors, err = c.startDoors(l, servers); err != nil {
		return meters{}, err
	}
	var ips []netip.Addr
	for _, door := range m.doors {
		ips = append(ips, door.Addr().Addr())
	}
	if m.dns, err = l.dns(ips...); err != nil {
		return meters{}, err
	}
	m.dns.SetTTL(targetName, c.ttl)
	m.dns.SetTTL(serversName, c.ttl)
	m.api, err = l.apiProxy(client)
	return m, err
}

// startDoors starts the load balancer, or else a proxy at each server's own IP,
// which the rule takes for that server since the target gives no port.
func (c fleetCase) startDoors(l *lab, servers consultest.Cluster) (doors []*netfault.Server, err error) {
	if c.balanced {
		balancer, err := l.balancer(servers)
		return []*netfault.Server{balancer}, err
	}
	port, err := loopback.Port()
	if err != nil {
		return nil, err
	}
	for _, server := range servers {
		door, err := l.proxy(netip.AddrPortFrom(server.IP(), port), server)
		if err != nil {
			return nil, err
		}
		doors = append(doors, door)
	}
	return doors, nil
}

func (m meters) read() tally {
	var connections, exchanges int
	for _, door := range m.doors {
		connections += door.Conns()
		exchanges += door.DataConns()
	}
	passedOn, joins := m.api.Requests(statusPath)+m.api.Requests(catalogPath)+m.api.Requests(healthPath), m.api.Requests(joinPath)
	return tally{time.Now(), []int{m.api.Requests("/") - passedOn - joins, passedOn, m.dns.Queries(), connections, exchanges, joins}}
}
