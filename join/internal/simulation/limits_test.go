package simulation

import (
	"math"
	"time"
)

// What can't be known, as docs/join-rule.md lists it. These are the only exemptions.
const (
	orphanJoined      tally = "4, limit: a side without a running log joined, and its old servers came back"
	lookedNew         tally = "4, limit: a client had restarted, and looked new"
	readNothing       tally = "4, limit: a server without a leader could read neither the pool nor its RPC"
	bothShort         tally = "4, limit: both sides had lost quorum, and RPC could not be asked"
	withinReach       tally = "4, limit: of the orphans and restarted clients, those with the key and RPC within reach"
	changedSinceLook  tally = "4, limit: the world changed between the look and the join"
	sawSomethingNew   tally = "2, limit: a load balancer or DNS led somewhere that check had not seen"
	unlistedSinceLook tally = "7, limit: the cluster dropped a watched agent after the look that confirmed it"
)

// What the docs say is joined, or is not joined by itself.
const (
	aloneAllowed    tally = "3, by design: --allow-alone, and the agent is a target"
	soleServer      tally = "3, by design: a cluster of one server"
	noEvidence      tally = "5, by design: nothing within reach showed the join to be safe"
	mergeRemembered tally = "5, by design: the watcher had refused the address as another cluster"
	nameTaken       tally = "5, by design: another node has its name or node ID, or its leader's"
	alreadyJoined   tally = "5, by design: it is joined through another address"
)

// ceilings say how often each may be used in 100,000 seeds.
var ceilings = map[tally]int{
	orphanJoined: 800, lookedNew: 15, readNothing: 110, bothShort: 10, changedSinceLook: 60, withinReach: 520,
	sawSomethingNew: 190, unlistedSinceLook: 280,
	aloneAllowed: 4000, soleServer: 19_000,
	noEvidence: 60, mergeRemembered: 100, nameTaken: 1700, alreadyJoined: 40,
}

// ceiling scales that to a run, with room for chance in a short one.
func ceiling(what tally, seeds int) int {
	expected := float64(ceilings[what]) * float64(seeds) / 100_000
	if seeds >= 100_000 {
		return int(expected)
	}
	return int(math.Ceil(expected + 3*math.Sqrt(expected)))
}

const (
	// How old an answer may be, and still excuse what the world has since made wrong.
	sideShelfLife         = 1500 * time.Millisecond
	lookShelfLife         = 2500 * time.Millisecond
	roundShelfLife        = 15 * time.Second
	confirmationShelfLife = 5*time.Minute + 15*time.Second
)
