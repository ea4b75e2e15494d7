package twins

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// Operations are the everyday operations, the longest first. Each has a client "auto" that uses auto_encrypt.
var Operations = []Operation{
	{"rolling replacement, old names", func(s *site) { replaceInTurn(s, "s") }},
	{"rolling replacement, new names", func(s *site) { replaceInTurn(s, "new") }},
	{"whole replacement, old names", func(s *site) { replaceAll(s, "s") }},
	{"whole replacement, new names", withACLs(func(s *site) { replaceAll(s, "new") })},
	{"power cut, new IPs", cutPowerAndMove},
	{"power cut, swapped IPs", cutPowerAndSwap},
	{"power cut, same IPs", withACLs(cutPowerInPlace)},
	{"every server leaves, and returns", leaveAndReturn},
	{"one server grows to three", growToThree},
	{"recovery with peers.json", recoverWithPeersJSON},
	{"encryption in stages", turnOnEncryption},
	{"TLS in stages", turnOnTLS},
	{"a new key in stages", rotateKey},
	{"whole replacement, old names and IPs", replaceAllInPlace},
	{"whole replacement, while every client is off", replaceAllWhileOff},
	{"a wiped single server", wipeOnlyServer},
	{"a new cluster", foundWithClientFirst},
}

func withACLs(perform func(*site)) func(*site) {
	return func(s *site) {
		s.cfg.ACL = true
		perform(s)
	}
}

func foundWithClientFirst(s *site) {
	servers := s.newServers("s", 3)
	s.start(s.newClient("early"))
	s.publish(servers...)
	s.getIn("the servers start, after a client", servers...)
	s.getIn("a client starts", s.newClient("web"))
	s.getIn("an auto_encrypt client starts", s.newAutoClient("auto"))
}

func cutPowerInPlace(s *site) {
	servers, web, auto := s.newServers("s", 3), s.newClient("web"), s.newAutoClient("auto")
	s.found(servers, web, auto)
	s.cutPower(s.members...)

	s.start(web)
	s.getIn("the servers return, after a client", servers...)
	s.getIn("the auto_encrypt client returns", auto)
}

func cutPowerAndMove(s *site) {
	servers, web, auto := s.newServers("s", 3), s.newClient("web"), s.newAutoClient("auto")
	s.found(servers, web, auto)
	s.cutPower(s.members...)
	for _, a := range s.all {
		old := a.LANAddr()
		must(a.Move())
		s.silence(old)
	}

	s.publish(servers...)
	s.getIn("the servers return; their old IPs are silent", servers...)
	s.getIn("a new client starts", s.newClient("newcomer"))
	s.getIn("an old client returns", web)
	s.getIn("the auto_encrypt client returns", auto)
}

// cutPowerAndSwap has each server and a client swap IPs, as in a small DHCP range. No server gets that of another
// server: Consul's own Raft then drops peers, and does not always recover.
func cutPowerAndSwap(s *site) {
	servers, web, db, auto := s.newServers("s", 3), s.newClient("web"), s.newClient("db"), s.newAutoClient("auto")
	s.found(servers, web, db, auto)
	s.cutPower(s.members...)
	for i, client := range []*agent{web, db, auto} {
		clientsIP := client.IP()
		must(client.MoveTo(servers[i].IP()))
		must(servers[i].MoveTo(clientsIP))
	}

	s.publish(servers...)
	s.start(web)
	s.getIn("the servers return, after a client", servers...)
	s.getIn("the other clients return", db, auto)
}

// replaceInTurn has each server leave, and a new one start at a new IP.
func replaceInTurn(s *site, prefix string) {
	servers, web, auto := s.newServers("s", 3), s.newClient("web"), s.newAutoClient("auto")
	off, autoOff := s.newClient("off"), s.newAutoClient("auto-off")
	s.found(servers, web, auto, off, autoOff)
	s.cutPower(off, autoOff)

	for i, old := range servers {
		s.leave(old)
		servers[i] = s.newServer(fmt.Sprint(prefix, i+1), len(servers))
		s.publish(servers...)
		s.kill(web)
		web = s.newClient(fmt.Sprint("web", i+1))
		s.getIn(fmt.Sprintf("server %d and a client are replaced", i+1), servers[i], web)
	}
	s.getIn("two clients return that were off throughout", off, autoOff)
}

// replaceAll kills every server, and starts a new cluster under the same DNS name.
func replaceAll(s *site, prefix string) {
	old, web, auto := s.newServers("s", 3), s.newClient("web"), s.newAutoClient("auto")
	off := s.newClient("off")
	s.found(old, web, auto, off)
	s.waitSaved(web, auto)
	s.cutPower(append(old, off)...)
	running := []*agent{web, auto}
	s.waitFailed(running, old)
	s.excuse(running...)

	s.data = ""
	s.publish(s.newServers(prefix, 3)...)
	s.getIn("the new servers and a new client start", append(s.servers, s.newClient("newcomer"))...)
	s.kill(running...)
	s.getIn("an old client is restarted", web)
	s.getIn("the auto_encrypt client is restarted", auto)
	s.getIn("a client returns that was off throughout", off)
}

// replaceAllInPlace gives every server a new disk, while the clients are off. Names and IPs stay.
func replaceAllInPlace(s *site) {
	servers, web, auto := s.newServers("s", 3), s.newClient("web"), s.newAutoClient("auto")
	s.found(servers, web, auto)
	s.cutPower(s.members...)
	for _, server := range servers {
		must(server.Wipe())
	}

	s.data = ""
	s.getIn("the servers and a new client start", append(servers, s.newClient("newcomer"))...)
	s.getIn("the old clients return", web, auto)
}

// replaceAllWhileOff has only a new client at the new servers when the old clients return.
func replaceAllWhileOff(s *site) {
	web, auto := s.newClient("web"), s.newAutoClient("auto")
	s.found(s.newServers("s", 1), web, auto)
	s.cutPower(s.members...)

	s.data = ""
	s.publish(s.newServers("new", 1)...)
	s.getIn("the new server and a new client start", s.servers[0], s.newClient("newcomer"))
	s.getIn("the old clients return", web, auto)
}

func wipeOnlyServer(s *site) {
	server, web, auto := s.newServer("s1", 1), s.newClient("web"), s.newAutoClient("auto")
	s.found([]*agent{server}, web, auto)

	// The new cluster has a new CA, so the auto_encrypt client needs a restart.
	s.waitSaved(web)
	s.cutPower(server, auto)
	must(os.RemoveAll(filepath.Join(server.DataDir(), "raft")))
	s.data = ""
	s.getIn("the server starts at once without raft/", server)
	s.getIn("the auto_encrypt client is restarted", auto)

	s.cutPower(server, auto)
	s.excuse(web)
	must(server.Wipe())
	s.data = ""
	s.getIn("the server starts at once without its data directory", server)
	s.kill(web)
	s.getIn("the clients are restarted", web, auto)
}

// leaveAndReturn stops the servers as `consul leave` does, so that each has another Raft configuration. The last to
// leave is its own only peer, and the others can elect nobody without it.
func leaveAndReturn(s *site) {
	servers, web, auto := s.newServers("s", 3), s.newClient("web"), s.newAutoClient("auto")
	s.found(servers, web, auto)
	s.cutPower(web, auto)
	for i, server := range servers {
		s.publish(servers[i:]...)
		s.leave(server)
	}

	s.publish(servers...)
	s.start(servers[0], servers[1], web)
	s.getIn("the last server to leave returns last", servers[2])
	s.getIn("the auto_encrypt client returns", auto)
}

// growToThree leaves bootstrap_expect = 1 in the first server's files, as operators do.
func growToThree(s *site) {
	first := s.newServer("s1", 1)
	s.found([]*agent{first}, s.newAutoClient("auto"))
	s.publish(first, s.newServer("s2", 3), s.newServer("s3", 3))
	s.getIn("two more servers start", s.servers[1:]...)
	must(consultest.Poll(s.ctx, s.checkAllVote))

	s.cutPower(first)
	s.getIn("the first server restarts", first)
	s.cutPower(s.servers[1])
	must(s.servers[1].Wipe())
	s.getIn("another starts at once without its data directory", s.servers[1])
}

// recoverWithPeersJSON loses two of three servers for good.
func recoverWithPeersJSON(s *site) {
	servers, web, auto := s.newServers("s", 3), s.newClient("web"), s.newAutoClient("auto")
	s.found(servers, web, auto)
	s.cutPower(s.members...)
	survivor := servers[0]
	peers := fmt.Appendf(nil, `[{"id": %q, "address": %q}]`, survivor.NodeID(), survivor.RPCAddr())
	must(os.WriteFile(filepath.Join(survivor.DataDir(), "raft", "peers.json"), peers, 0o600))

	s.publish(survivor)
	s.getIn("the survivor restarts", survivor)
	s.publish(survivor, s.newServer("s4", 3), s.newServer("s5", 3))
	s.getIn("two new servers start", s.servers[1:]...)
	s.getIn("the clients return", web, auto)
}

// restartInTurn restarts each server, and then the clients, with a changed configuration. Only the slowest is a step.
func restartInTurn(s *site, stage string, change func(*config)) {
	earlier := len(s.steps)
	restart := func(agents ...*agent) {
		s.cutPower(agents...)
		for _, a := range agents {
			must(a.Reconfigure(change))
		}
		s.getIn(fmt.Sprintf("%s: %s restarts", stage, agents[0].Name()), agents...)
	}
	for _, server := range s.servers {
		restart(server)
	}
	change(&s.cfg)
	s.waitWorking()
	restart(slices.DeleteFunc(slices.Clone(s.members), s.isServer)...)

	slowest := Step{Name: stage + ": the slowest restart"}
	for _, step := range s.steps[earlier:] {
		slowest.Took = max(slowest.Took, step.Took)
	}
	s.steps = append(s.steps[:earlier], slowest)
}

func turnOnEncryption(s *site) {
	key, extra := s.cfg.GossipKey, s.cfg.Extra
	s.cfg.GossipKey = ""
	s.found(s.newServers("s", 3), s.newClient("web"), s.newAutoClient("auto"))
	verify := func(outgoing, incoming bool) func(*config) {
		return func(cfg *config) {
			cfg.GossipKey = key
			cfg.Extra = extra + fmt.Sprintf("encrypt_verify_outgoing = %t\nencrypt_verify_incoming = %t\n", outgoing, incoming)
		}
	}
	restartInTurn(s, "the key is known", verify(false, false))
	restartInTurn(s, "the key is used", verify(true, false))
	restartInTurn(s, "the key is demanded", verify(true, true))
}

func turnOnTLS(s *site) {
	ca := s.cfg.CA
	s.cfg.CA = nil
	s.found(s.newServers("s", 3), s.newClient("web"), s.newAutoClient("auto"))
	verify := func(stage consultest.Verify) func(*config) {
		return func(cfg *config) { cfg.CA, cfg.Verify = ca, stage }
	}
	restartInTurn(s, "TLS is offered", verify(consultest.VerifyNothing))
	restartInTurn(s, "TLS is used", verify(consultest.VerifyOutgoing))
	restartInTurn(s, "TLS is demanded", verify(consultest.VerifyBothWays))
}

// rotateKey changes the key through the keyring. The old agents' files go on naming the old one.
func rotateKey(s *site) {
	server, web, auto := s.newServer("s1", 1), s.newClient("web"), s.newAutoClient("auto")
	s.found([]*agent{server}, web, auto)
	keyring, oldKey, newKey := server.API().Operator(), s.cfg.GossipKey, consultest.NewGossipKey()
	apply := func(change func() error) { must(consultest.Poll(s.ctx, change)) }

	s.cfg.GossipKey = newKey
	s.start(s.newClient("early"))
	s.step("the new key is put to use, after a new client has started with it", func() {
		apply(func() error { return keyring.KeyringInstall(newKey, nil) })
		apply(func() error { return keyring.KeyringUse(newKey, nil) })
	})
	restartInTurn(s, "both keys work", func(*config) {})
	apply(func() error { return keyring.KeyringRemove(oldKey, nil) })
	restartInTurn(s, "the old key is removed", func(*config) {})
}
