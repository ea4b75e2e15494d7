package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// splitFix destroys data, so it is only for a split that is proved.
const splitFix = "keep the side whose data you need, after a snapshot of each; stop the other's servers, " +
	"empty their data directories, and join them to it. Joining them as they are can corrupt both"

// View is the pool as the judge takes it.
func (p *Pool) View() cluster.View {
	return cluster.View{
		Members: p.Members, Partial: p.Partial, EventClock: p.EventClock, Answers: p.Answers, Status: p.Status,
	}
}

// splitBrain takes the Raft clusters that the pool is proved to hold.
func (p *Pool) splitBrain(sides []cluster.Raft) report.Finding {
	words := make([]string, len(sides))
	for i, side := range sides {
		words[i] = listed(side.Peers, p.peerName)
		if len(side.Peers) > 1 && side.Leader.IsValid() {
			words[i] += ", led by " + p.peerName(side.Leader)
		}
	}
	slices.Sort(words)
	message, fix := fmt.Sprintf("one pool holds %d Raft clusters, each with its own data: [%s]", len(sides), strings.Join(words, "] and [")), splitFix
	if elected := slices.DeleteFunc(p.servers(), func(m cluster.Member) bool { return !m.Bootstrap }); len(elected) > 0 {
		message += "; bootstrap (or bootstrap_expect = 1) lets a server elect itself, and is set on " + listed(elected, nameOf)
		fix = "take bootstrap off all servers but one; " + fix
	}
	return newError(report.CodeSplitBrain, p.datacenter(), message, fix)
}
