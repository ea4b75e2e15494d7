package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// The codes of this check.
var (
	CodeUDPBlocked = report.Define(report.CodeInfo{
		Code: "udp_blocked", Severity: report.SeverityWarning, Passes: report.Moment,
		Causes: "The gossip port works over TCP but not over UDP, in the direction that the message names. " +
			`Members stay alive, but changes of membership spread slowly. Consul logs "Was able to connect".`,
		Fix: "Open the gossip port for UDP both ways. A container must publish it for UDP too.",
	})
	CodeTCPBlocked = report.Define(report.CodeInfo{
		Code: "tcp_blocked", Severity: report.SeverityWarning, Passes: report.Restart,
		Causes: "The gossip port works over UDP but not over TCP, which a join needs.",
		Fix:    "Open the gossip port for TCP.",
	})
	CodeLargePacketsLost = report.Define(report.CodeInfo{
		Code: "large_packets_lost", Severity: report.SeverityWarning,
		Causes: "Small pings return and full-sized ones don't, as in a tunnel with a small MTU.",
		Fix:    "Raise the path's MTU, or let fragments through.",
	})
	CodeMemberUnreachable = report.Define(report.CodeInfo{
		Code: "member_unreachable", Severity: report.SeverityWarning, Passes: report.Restart,
		HiddenBy:     []report.Code{report.CodeWrongGossipKey, CodeAdvertiseUnreachable},
		HiddenBySame: []report.Code{CodeRPCUnreachable},
		Causes:       "A member that is listed alive answers nothing, or one server can't reach another.",
		Fix:          "If it lasts, open the gossip port to it for TCP and UDP.",
	})
)

const (
	checkTCP      = "gossip tcp"
	checkUDP      = "gossip udp"
	checkFullSize = "packet size"
)

func (e *examination) checkGossip(context.Context) Result {
	return e.mootIfAlone(gossipReaches(e.probed().reaches, e.probed().whyNot))
}

// gossipReaches says whether members can be reached from this host: over TCP, over
// UDP, and with full-sized packets. whyNot explains probes that were not made.
func gossipReaches(reaches []cluster.Reach, whyNot string) Result {
	whyNot = cmp.Or(whyNot, "time ran out")
	r := gossipTCP(reaches, whyNot)
	r.Add(gossipUDP(reaches, whyNot), gossipFullSize(reaches, whyNot))
	return r
}

func gossipTCP(reaches []cluster.Reach, whyNot string) Result {
	var findings []report.Finding
	if silent := cluster.Where(reaches, isSilent); len(silent) > 0 {
		findings = append(findings, NewFinding(CodeMemberUnreachable, Listed(silent, reachName),
			"this host gets no answer at the gossip port of these members, "+
				"which are listed as alive: "+Listed(silent, withTCPCause),
			"if a member has just stopped, Consul marks it failed within seconds. If this lasts and the connection "+
				"was made, see whether its agent is frozen or overloaded; if it was not made, open "+
				bothProtocols(silent[0].Member.Addr.Port())+" to it"))
	}
	blocked := cluster.Where(reaches, func(r cluster.Reach) bool { return lost(r.TCP) && r.Small == cluster.EchoHeard })
	if len(blocked) > 0 {
		findings = append(findings, NewFinding(CodeTCPBlocked, Listed(blocked, reachName),
			"gossip works over UDP but not over TCP, which a join needs, "+
				"from this host to "+Listed(blocked, withTCPCause),
			fmt.Sprintf("open %d/tcp from this host to the members", blocked[0].Member.Addr.Port())))
	}
	heard := cluster.Where(reaches, func(r cluster.Reach) bool { return r.TCP == cluster.EchoHeard })
	return outcome(checkTCP, findings, heard, "reached %s", whyNot)
}

func gossipUDP(reaches []cluster.Reach, whyNot string) Result {
	var findings []report.Finding
	blocked := cluster.Where(reaches, func(r cluster.Reach) bool { return r.TCP == cluster.EchoHeard && lost(r.Small) })
	if len(blocked) > 0 {
		evidence := "pings get no answer, though TCP works"
		if blocked[0].Small == cluster.EchoUnsent {
			evidence = "this host's own firewall refuses to send it, though TCP works"
		}
		findings = append(findings, NewFinding(CodeUDPBlocked, Listed(blocked, reachName),
			fmt.Sprintf("outbound UDP, from this host to %s, is blocked: %s. Consul falls back on TCP, so members "+
				"stay alive, but changes of membership spread slowly", Listed(blocked, reachAddress), evidence),
			fmt.Sprintf("open %d/udp from this host to the members, and let the replies in", blocked[0].Member.Addr.Port())))
	}
	if slices.ContainsFunc(reaches, func(r cluster.Reach) bool { return lost(r.Small) || r.Stopped }) {
		whyNot = "no member was reached"
	}
	heard := cluster.Where(reaches, func(r cluster.Reach) bool { return r.Small == cluster.EchoHeard })
	return outcome(checkUDP, findings, heard, "%s answered a ping", whyNot)
}

func gossipFullSize(reaches []cluster.Reach, whyNot string) Result {
	var findings []report.Finding
	narrow := cluster.Where(reaches, func(r cluster.Reach) bool { return r.Small == cluster.EchoHeard && lost(r.Full) })
	if len(narrow) > 0 {
		findings = append(findings, NewFinding(CodeLargePacketsLost, Listed(narrow, reachName),
			fmt.Sprintf("small gossip pings to %s are answered, but those of %d bytes are lost, "+
				"so gossip fails whenever it is busy",
				Listed(narrow, reachAddress), cluster.FullPacket),
			fmt.Sprintf("raise the network's MTU to %d or more. Or lower this host's MTU to match the network's, "+
				"and let IP fragments through. A tunnel or an overlay network is the "+
				"usual cause", cluster.FullPacket+ipv6AndUDPHeaders)))
	}
	if slices.ContainsFunc(reaches, func(r cluster.Reach) bool { return lost(r.Small) || r.Stopped }) {
		whyNot = "no ping was answered"
	}
	heard := cluster.Where(reaches, func(r cluster.Reach) bool { return r.Full == cluster.EchoHeard })
	return outcome(checkFullSize, findings, heard, "%s answered a ping of "+strconv.Itoa(cluster.FullPacket)+" bytes",
		whyNot)
}

const ipv6AndUDPHeaders = 48

func outcome(check string, findings []report.Finding, good []cluster.Reach, format, whyNot string) Result {
	switch {
	case len(findings) > 0:
		return Failed(check, findings...)
	case len(good) > 0:
		return Passed(check, format, cluster.Count(len(good), "member", "members"))
	}
	return Skipped(check, "%s", whyNot)
}

func lost(e cluster.Echo) bool { return e == cluster.EchoLost || e == cluster.EchoUnsent }

func reachName(r cluster.Reach) string { return r.Member.Name }

func reachAddress(r cluster.Reach) string { return atGossipPort(r.Member) }

func withTCPCause(r cluster.Reach) string {
	return fmt.Sprintf("%s (%s, %s)", r.Member.Name, r.Member.Addr, r.TCPCause)
}

// isSilent reports whether a member answered none of the probes that were made.
func isSilent(r cluster.Reach) bool { return lost(r.TCP) && r.Small != cluster.EchoHeard }

func bothProtocols(port uint16) string { return fmt.Sprintf("%[1]d/tcp and %[1]d/udp", port) }
