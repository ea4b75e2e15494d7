package main

import (
	"errors"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

// situation is an agent, its targets, and the truth about them.
type situation struct {
	name    string
	agent   *agent
	server  bool
	targets []string
	joined  bool
	dns     *dnstest.Server
}

// stage is where a scene builds its situations, and has each judged while it lasts.
type stage struct {
	*lab
	names *dnstest.Server
	judge func(situation) error
}

const yes, no = true, false

func (s stage) ofClient(name string, a *agent, joined bool, targets ...string) error {
	return s.judge(situation{name: name, agent: a, targets: targets, joined: joined})
}

func (s stage) ofServer(name string, a *agent, joined bool, targets ...string) error {
	return s.judge(situation{name: name, agent: a, server: true, targets: targets, joined: joined})
}

var scenes = []func(stage) error{healthyCluster, lostServer, formingCluster, denyByDefault}

func healthyCluster(s stage) error {
	servers, client, err := s.joinedClient(3, config{})
	if err != nil {
		return err
	}
	others, othersClient, err := s.joinedClient(1, config{})
	if err != nil {
		return err
	}
	loner, err := s.agent(config{})
	if err != nil {
		return err
	}
	balancer, err := s.balancer(servers)
	if err != nil {
		return err
	}
	s.names.SetAddrs(serversName, each(servers, (*agent).IP)...)
	s.names.SetAddrs(servers[0].Name(), servers[0].IP())
	addresses := each(servers, (*agent).Target)
	return errors.Join(
		s.ofClient("A client is alone", loner, no, addresses...),
		s.ofClient("A joined client; the targets are IPs", client, yes, addresses...),
		s.ofClient("A joined client; the target is a server's node name", client, yes, servers[0].Name()),
		s.ofClient("A joined client; the target is a CNAME", client, yes, targetName),
		s.ofClient("A joined client; the target is a load balancer", client, yes, balancer.Addr().String()),
		s.ofServer("One of three servers; the targets are IPs", servers[1], yes, addresses...),
		s.ofServer("One of three servers; the target is a CNAME", servers[1], yes, targetName),
		s.ofServer("The server of a one-server cluster", others[0], yes, others[0].Target()),
		s.ofClient("A client of another cluster", othersClient, no, addresses...),
		s.ofServer("A server of another cluster", servers[1], no, others[0].Target()),
	)
}

func lostServer(s stage) error {
	old, client, err := s.joinedClient(1, config{})
	if err != nil {
		return err
	}
	kill(old...)
	if err := client.WaitStatus(s.ctx, old[0].Name(), consultest.Failed); err != nil {
		return err
	}
	fresh, err := s.cluster(1, config{})
	if err != nil {
		return err
	}
	s.names.SetAddrs(serversName, fresh[0].IP())
	return errors.Join(
		s.ofClient("A client whose only server has failed", client, no, old[0].Target()),
		s.ofClient("A client whose server was replaced under the same name", client, no, targetName),
	)
}

func formingCluster(s stage) error {
	var servers []*agent
	for range 4 {
		server, err := s.unstarted(config{BootstrapExpect: 3})
		if err != nil {
			return err
		}
		servers = append(servers, server)
	}
	addresses := each(servers, (*agent).Target)
	if err := servers[0].Start(s.ctx); err != nil {
		return err
	}
	if err := s.ofServer("A server is alone, and among its own targets", servers[0], no, addresses...); err != nil {
		return err
	}

	if err := errors.Join(servers[1].Start(s.ctx), servers[1].Join(servers[0]), servers[0].WaitAlive(s.ctx, 2)); err != nil {
		return err
	}
	client, err := s.member(servers[0], config{})
	if err != nil {
		return err
	}
	return errors.Join(
		s.ofServer("Two of three servers are up and joined, with no leader yet", servers[0], yes, addresses[:3]...),
		s.ofClient("A client of those two", client, yes, addresses[:3]...),
		servers[2].Start(s.ctx), servers[3].Start(s.ctx), servers[3].Join(servers[2]),
		s.ofServer("Four servers that expect three are split two and two", servers[0], no, addresses...),
	)
}

func denyByDefault(s stage) error {
	servers, client, err := s.joinedClient(1, config{ACL: true})
	if err != nil {
		return err
	}
	return s.ofClient("A joined client; ACLs deny by default, and there is no token", client, yes, servers[0].Target())
}
