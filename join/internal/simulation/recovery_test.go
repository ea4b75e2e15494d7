package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/report"
)

// loseQuorumWithAStaleSurvivor stops one server, lets the rest write on, and loses most of those for good.
// The first then returns, and an operator asks what to do.
func (f *fleet) loseQuorumWithAStaleSurvivor() {
	servers := f.servers()
	if len(servers) < 3 {
		return
	}
	f.Shuffle(len(servers), func(i, j int) { servers[i], servers[j] = servers[j], servers[i] })
	stale, lost := servers[0], servers[len(servers)/2:]
	stale.agent.Crash()
	f.addClient() // which the leader writes into the catalog
	f.after(f.upTo(12*time.Second), func() {
		for _, h := range lost {
			if slices.Contains(f.hosts, h) && len(f.servers()) > 1 {
				h.agent.Crash()
				f.forget(h)
			}
		}
		f.later(f.publish)
		f.revive(stale)
		f.askForAdvice()
	})
}

// returnAtNewIPs brings the servers back at new IPs. Some have nothing to join them, and an operator asks what to do.
func (f *fleet) returnAtNewIPs() {
	for _, h := range f.servers() {
		f.move(h)
	}
	f.publish()
	f.askForAdvice()
}

// askForAdvice runs doctor or survey a few times, each beside some host.
func (f *fleet) askForAdvice() {
	for range 3 {
		f.after(f.upTo(25*time.Second), func() {
			p := f.newProcess(pick(f.dice, f.anyHost(), pick(f.dice, f.servers()...)), pick(f.dice, doctor, survey), f.fork())
			f.meanwhile(func() {
				ctx, cancel := context.WithTimeout(f.ctx, inspectTime)
				defer cancel()
				p.run(ctx)
			}, func() {})
		})
	}
}

// moment is the truth about every server at one time.
type moment map[*memcluster.Agent]*memcluster.State

func (f *fleet) now() moment {
	m := moment{}
	for _, server := range cluster.Where(f.world.Agents(), isServer) {
		m[server] = server.State(report.LAN)
	}
	return m
}

// judgeRecovery holds property 14 against a peers.json that a command has offered.
func (p *process) judgeRecovery(file []report.RecoveryPeer) {
	var survivors, voters []*memcluster.Agent
	for _, server := range p.world.Agents() {
		i := slices.IndexFunc(file, func(peer report.RecoveryPeer) bool {
			return peer.ID == server.Config().NodeID && peer.Address == server.RPCAddr()
		})
		if i < 0 {
			continue
		}
		survivors = append(survivors, server)
		if !file[i].NonVoter {
			voters = append(voters, server)
		}
	}
	p.count(recoveryOffered)
	if len(voters) < len(survivors) {
		p.count(recoveryWithheldAVote)
	}

	harm, culprits := p.fleet.now().harmOfRecovery(survivors, voters)
	harmAtStart, _ := p.atStart.harmOfRecovery(survivors, voters)
	switch {
	case harm == "":
	case harmAtStart == "":
		p.count(changedSinceDiagnosis)
	case !slices.ContainsFunc(culprits, p.couldKnowOf):
		p.count(ranUnnamed)
	default:
		p.fail(recoveryIsSafe, "%s on %s offers %v, but %s", p.command, p.Agent, file, harm)
	}
}

// harmOfRecovery says what would go wrong if the survivors were started with that file, and names the servers that
// show it.
func (m moment) harmOfRecovery(survivors, voters []*memcluster.Agent) (harm string, culprits []*memcluster.Agent) {
	for _, voter := range voters {
		own := m[voter]
		if own == nil || own.Cluster == 0 {
			return fmt.Sprintf("%s has no log", voter), voters
		}
		for _, other := range survivors {
			if theirs := m[other]; theirs != nil && theirs.Cluster == own.Cluster && theirs.LogEnd.Compare(own.LogEnd) > 0 {
				return fmt.Sprintf("%s has a more recent log than %s", other, voter), survivors
			}
		}
		rivals := cluster.Where(own.Voters, func(other *memcluster.Agent) bool {
			theirs := m[other]
			return theirs != nil && !theirs.Stopped && theirs.Cluster == own.Cluster && !slices.Contains(survivors, other)
		})
		if 2*len(rivals) > len(own.Voters) {
			return fmt.Sprintf("%s run, and are a quorum of that cluster", rivals), rivals
		}
	}
	return "", nil
}

// couldKnowOf reports whether the targets led to a server or, for doctor, whether the agent's pool knows its address.
func (p *process) couldKnowOf(server *memcluster.Agent) bool {
	isBalanced := p.named[balancer] && slices.Contains(p.Behind(balancer), server)
	knows := func(member *memcluster.Agent) bool {
		return member == server || lists(member, server) || slices.Contains(member.State(report.LAN).Peers, server)
	}
	return p.named[server.LANAddr()] || isBalanced || p.hasDialled(server.LANAddr()) ||
		p.command == doctor && slices.ContainsFunc(poolOf(p.Agent, report.LAN), knows)
}
