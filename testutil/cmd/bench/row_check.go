package main

const (
	checkRuns = 51
	checkGoal = 8
)

var checkRow = row{
	name: "check", measure: measureCheck,
	method: "A client of three servers. Each command is timed from start to exit; medians of 51 interleaved runs. " +
		"The name is a CNAME for the three servers, at a DNS server on loopback. The pipeline's time includes its `sh`.",
}

func measureCheck(l *lab) (result, error) {
	servers, client, err := l.joinedClient(3, config{})
	if err != nil {
		return result{}, err
	}
	dns, err := l.dns(each(servers, (*agent).IP)...)
	if err != nil {
		return result{}, err
	}
	if err := l.awaitConfirmed(client); err != nil {
		return result{}, err
	}
	times, err := interleave(l.ctx, checkRuns, command.time,
		l.ours("check", client.URL(), byName(dns)...),
		l.ours("check", client.URL(), servers[0].Target()),
		l.piped("members", client.URL(), `grep -F "$1"`, servers[0].Name()),
		l.theirs("members", client.URL()))
	if err != nil {
		return result{}, err
	}
	name, ip, piped, bare := times[0], times[1], times[2], times[3]
	return result{lines: []line{
		faster("`check NAME` when joined", name, "`consul members | grep`", piped, checkGoal),
		faster("`check NAME` when joined", name, "`consul members`", bare, checkGoal),
		faster("`check IP` when joined", ip, "`consul members | grep`", piped, checkGoal),
		faster("`check IP` when joined", ip, "`consul members`", bare, checkGoal),
	}}, nil
}
