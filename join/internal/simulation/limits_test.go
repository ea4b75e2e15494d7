package simulation

import (
	"math"
	"time"
)

// The only merges that are excused, as docs/join-rule.md lists them.
const (
	changedSinceLook     tally = "4 and 12, limit: the world changed between the look and the join"
	changedSinceVetting  tally = "10 and 12, limit: the world changed between the look and the start"
	clientsMoved         tally = "4, limit: clients moved to other servers, and the old ones may come back"
	dialledUnread        tally = "10 and 12, limit: Consul will dial, by itself, an address that could not be read"
	dialledUnasked       tally = "10 and 12, limit: the same, where its Raft could not be read for want of the TLS files"
	peerTookItsID        tally = "4 and 12, limit: a present peer had taken its node ID into another Raft"
	followedWrongTargets tally = "4, cost: an agent without data started, and followed its targets to another cluster"
)

// alreadyMerging is no excuse: Consul completes that merge whatever consul-join does.
const alreadyMerging tally = "4, 10 and 12, no cause: the two pools had a running member in common already"

// Where an agent may do worse than plain Consul.
const (
	lostAllPeers    tally = "11, exception: a server had lost all its peers"
	waitedForAStall tally = "11, exception: an address accepted, and did not answer"
	// heldBack is no exception. It counts a broken promise that no seed fails for: only starts under run are raced.
	heldBack tally = "11, shortfall: preflight let an agent start, but over 2 s later than plain Consul would have"
)

// What else can't be known.
const (
	changedSinceRollCall  tally = "13, limit: the quorum went while the gate asked the servers"
	changedSinceDiagnosis tally = "14, limit: the world changed while the command looked"
	ranUnnamed            tally = "14, limit: the other servers ran at addresses that nothing named"
	sawSomethingNew       tally = "2, limit: a load balancer or DNS led somewhere that check had not seen"
	wasRemoved            tally = "9, limit: the second log was that of a server which the cluster had removed"
	unlistedSinceLook     tally = "7, limit: the cluster dropped a watched agent after the look that confirmed it"
)

// What the docs say is joined, or is not joined by itself.
const (
	aloneAllowed    tally = "3, by design: --allow-alone, and the agent is a target"
	soleServer      tally = "3, by design: a cluster of one server"
	noEvidence      tally = "5, by design: nothing within reach showed the join to be safe"
	mergeRemembered tally = "5, by design: the watcher had refused the address as another cluster"
	nameTaken       tally = "5, by design: another node has its name or node ID, or its leader's"
	alreadyJoined   tally = "5, by design: it is joined through another address"
	filesHidden     tally = "5, by design: without the gossip key or the TLS files, only a guess would join"
	cutOffClient    tally = "5, by design: a client that had lost its servers saw no sign of a replacement"
	clustersLevel   tally = "5, by design: the targets of a side without a log lead to several clusters"
)

// ceilings say how often each may be used in 100,000 seeds.
var ceilings = map[tally]int{
	changedSinceLook: 180, changedSinceVetting: 210, clientsMoved: 3200, dialledUnread: 1600, dialledUnasked: 280,
	peerTookItsID: 550, followedWrongTargets: 1000, alreadyMerging: 40,
	lostAllPeers: 40, waitedForAStall: 880, heldBack: 20,
	changedSinceRollCall: 30, changedSinceDiagnosis: 50, ranUnnamed: 110,
	sawSomethingNew: 190, unlistedSinceLook: 50, wasRemoved: 260,
	aloneAllowed: 4100, soleServer: 15_500,
	noEvidence: 60, mergeRemembered: 100, nameTaken: 1100, alreadyJoined: 40,
	filesHidden: 400, cutOffClient: 1500, clustersLevel: 600,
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
	gateShelfLife         = time.Second
	lookShelfLife         = 2500 * time.Millisecond
	roundShelfLife        = 15 * time.Second
	confirmationShelfLife = 5 * time.Second
)
