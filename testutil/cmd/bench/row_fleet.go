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
	method: "One watcher of a client of three servers is counted for `-fleet-window`, a minute by default, from the end of one round to the end of another. " +
		"Each cell is its count for one round, then its rate a second times 5,000; no fleet of that size was run. " +
		"Proxies count at the agent's API and at each target address. The agent passes each request for the status or the catalog on to a server, if it has one; " +
		"its other reads stay on the host. DNS queries are for a CNAME, with no cache. " +
		"Connections are those that something accepted, so a dial to a dead server is not among them. " +
		"An exchange is a connection that carried a pool read or a join, each of which moves the whole member list. " +
		"Behind a load balancer the first round's pool read recurs every five minutes, so only a longer window gives its rate.",
}

// fleetCase is a state of the servers, and how the targets lead to them.
type fleetCase struct {
	name     string
	balanced bool
	killed   int
}

var fleetCases = []fleetCase{
	{"Quiet, servers as targets", false, 0},
	{"Quiet, behind a load balancer", true, 0},
	{"Quorum lost, servers as targets", false, 2},
	{"All servers down, servers as targets", false, 3},
	{"All servers down, behind a load balancer", true, 3},
}

// tally is the counts at the end of a round, in the order of fleetColumns.
type tally struct {
	at     time.Time
	counts []int
}

var fleetColumns = []string{"Local reads", "Requests for servers", "DNS queries", "Connections", "Exchanges", "Joins"}

func measureFleet(l *lab) (result, error) {
	if *fleetWindow < time.Minute {
		return result{}, errors.New("-fleet-window must be at least 1m")
	}
	tallies := make([][]tally, len(fleetCases))
	err := l.sideBySide(len(fleetCases), func(l *lab, i int) (err error) {
		if tallies[i], err = fleetCases[i].count(l); err != nil {
			return fmt.Errorf("%s: %w", fleetCases[i].name, err)
		}
		return nil
	})
	if err != nil {
		return result{}, err
	}
	t := &table{title: "What 5,000 watchers cost", header: append([]string{"State", "A round every"}, fleetColumns...)}
	for i, c := range fleetCases {
		rounds := tallies[i]
		if c.killed == 0 {
			first := []string{c.name + ": the first round", ""}
			for _, count := range rounds[0].counts {
				first = append(first, strconv.Itoa(count))
			}
			t.add(first...)
			t.add(fleetCells(c.name+": the next "+span(rounds[len(rounds)-1].at.Sub(rounds[0].at)), rounds)...)
			continue
		}
		steady := slices.IndexFunc(rounds, func(t tally) bool { return t.at.Sub(rounds[0].at) >= fleetOnset })
		if steady < 0 || steady == len(rounds)-1 {
			return result{}, fmt.Errorf("%s: too few rounds to count: raise -fleet-window", c.name)
		}
		t.add(fleetCells(c.name+": first "+span(rounds[steady].at.Sub(rounds[0].at)), rounds[:steady+1])...)
		t.add(fleetCells(c.name+": after that", rounds[steady:])...)
	}
	return result{table: t}, nil
}

func fleetCells(name string, rounds []tally) []string {
	first, last, n := rounds[0], rounds[len(rounds)-1], len(rounds)-1
	elapsed := last.at.Sub(first.at)
	cells := []string{name, span(elapsed / time.Duration(n))}
	for i := range first.counts {
		count, cell := float64(last.counts[i]-first.counts[i]), "0"
		if count > 0 {
			cell = fmt.Sprintf("%.2g; %.0f/s", count/float64(n), count*fleetSize/elapsed.Seconds())
		}
		cells = append(cells, cell)
	}
	return cells
}

// count returns a tally for each round. In an outage the first is the first round that could see it.
func (c fleetCase) count(l *lab) ([]tally, error) {
	servers, client, err := l.joinedClient(3, config{})
	if err != nil {
		return nil, err
	}
	m, err := c.startMeters(l, servers, client)
	if err != nil {
		return nil, err
	}
	port := strconv.Itoa(int(m.doors[0].Addr().Port()))
	w, err := l.watch(m.api.URL(), append(byName(m.dns), "--port", port)...)
	if err != nil {
		return nil, err
	}
	if err := w.nextJoinedRound(); err != nil {
		return nil, err
	}
	if c.killed > 0 {
		kill(servers[:c.killed]...)
		if !c.balanced {
			for _, door := range m.doors[:c.killed] {
				door.Close()
			}
		}
		if _, err := w.nextRound(); err != nil {
			return nil, err
		}
	}
	rounds := []tally{m.read()}
	for time.Since(rounds[0].at) < *fleetWindow {
		if _, err := w.nextRound(); err != nil {
			return nil, err
		}
		rounds = append(rounds, m.read())
	}
	return rounds, nil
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
