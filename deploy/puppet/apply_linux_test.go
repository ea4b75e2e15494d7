package puppet

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestOnOneSite(t *testing.T) {
	s := newSite(t)
	for name, test := range map[string]func(*testing.T){
		"the module's example":        s.moduleExample,
		"the bare exec":               s.bareExec,
		"the Ansible task":            s.ansibleTask,
		"the rolling restart":         rollingRestart,
		"a binary not installed yet":  s.missingBinary,
		"a target is never a command": shellCharacters,
		"bad parameters":              badParameters,
		"bad parameters of the class": badClassParameters,
		"one manifest for servers":    threeServers,
		"the WAN":                     wan,
		"a failure is explained":      failure,
		"a leader is required":        ready,
		"a frozen agent":              s.frozenAgent,
		"secrets":                     secrets,
		"metadata":                    metadata,
		"REFERENCE.md":                reference,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (s site) moduleExample(t *testing.T) {
	const service = "service { 'consul': provider => base, ensure => running, start => '/bin/false', status => '/bin/true', hasstatus => true }\n"
	s.converges(t, service+deploytest.Example(t, "puppet.md", "consul_join::pool {"))
}

func (s site) bareExec(t *testing.T) {
	s.converges(t, deploytest.Example(t, "puppet.md", "exec {"))
}

func (s site) converges(t *testing.T, manifest string) {
	agent := consultest.New(t, consultest.Config{})
	n := newNode(t, agent, manifest)
	n.apply("--noop").Want(t, unchanged, "should be", "(noop)")
	wantJoins(t, agent, 0)
	n.apply().Want(t, changed)
	s.server.WaitStatus(agent.Name(), consultest.Alive)
	n.apply().Want(t, unchanged)
	wantJoins(t, agent, 1)
}

func (s site) ansibleTask(t *testing.T) {
	agent := consultest.New(t, consultest.Config{})
	n := newNode(t, agent, "")
	n.env = append(n.env, "ANSIBLE_REMOTE_TMP="+n.dir)
	tasks := tempFile(t, "tasks.yml", deploytest.Example(t, "ansible.md", "ansible.builtin"))
	play := func(keywords string, flags ...string) deploytest.Result {
		playbook := tempFile(t, "play.yml", "- {"+keywords+"hosts: all, gather_facts: false, tasks: [import_tasks: "+tasks+"]}\n")
		cmd := exec.Command(deploytest.Tool(t, "ansible-playbook"), append(flags,
			"-i", "localhost,", "-c", "local", "-e", "ansible_python_interpreter={{ansible_playbook_python}}", playbook)...)
		cmd.Env, cmd.Dir = n.env, n.dir
		return deploytest.Exec(t, cmd)
	}
	play("environment: {PATH: /nowhere}, ", "--check", "-v").Want(t, 0, "No such file", "changed=1", "skipped=1")
	play("", "--check").Want(t, 0, "changed=1", "skipped=1")
	play("check_mode: true, ").Want(t, 0, "changed=1", "skipped=1")
	wantJoins(t, agent, 0)
	play("").Want(t, 0, "changed=2")
	s.server.WaitStatus(agent.Name(), consultest.Alive)
	play("").Want(t, 0, "changed=0")
	play("", "--check").Want(t, 0, "changed=0")
	wantJoins(t, agent, 1)

	agent.Kill()
	play("environment: {CONSUL_JOIN_TIMEOUT: 1s}, ").Want(t, 2, "failed=1", `"rc": 69`, "next: ")
}

func (s site) missingBinary(t *testing.T) {
	agent := consultest.New(t, consultest.Config{})
	binary := filepath.Join(t.TempDir(), "consul join")
	n := newNode(t, agent, pool("targets => ['consul.example.com'], binary => '%s'", binary)+
		"<- file { '"+binary+"': ensure => link, target => '/usr/local/bin/consul-join' }")
	noop := n.apply("--noop")
	noop.Want(t, unchanged, "Exec[consul-join test, not installed yet]/returns", "(noop)")
	wantNone(t, "the log", noop.Output, "Error")
	newNode(t, agent, pool("binary => 'nowhere'")).apply().Want(t, failed, "Could not find command 'nowhere'")
	n.apply().Want(t, changed)
	s.server.WaitStatus(agent.Name(), consultest.Alive)
}

func shellCharacters(t *testing.T) {
	const target = "$(touch${IFS}ran)"
	n := newNode(t, nil, pool("targets => ['%s'], http_addr => '%s'", target, consultest.NewAddr(t)))
	n.apply().Want(t, failed, `bad target "`+target+`"`, "returned 64 instead")
	if _, err := os.Stat(filepath.Join(n.dir, "ran")); err == nil {
		t.Error("a shell ran the target")
	}
}

func badParameters(t *testing.T) {
	const token = consultest.RecoveryToken
	for parameters, want := range map[string]string{
		"extra_args => ['--token=" + token + "']": "use token_file",
		"extra_args => ['-timeout', '1h']":        "use the timeout parameter",
		"extra_args => ['--', 'true']":            "can't hold --",
		"targets => ['--allow-merge']":            "can't start with a dash",
		"follow => all":                           "parameter 'follow' expects",
		"timeout => 0":                            "parameter 'timeout' expects",
	} {
		result := newNode(t, nil, pool("%s", parameters)).apply()
		result.Want(t, notCompiled, want)
		wantNone(t, "the log", result.Output, token)
	}
}

// ../systemd tests what the class does.
func badClassParameters(t *testing.T) {
	const token = consultest.RecoveryToken
	for parameters, want := range map[string]string{
		"settings => {token => '" + token + "'}": "reads it from Consul's configuration",
		"settings => {ready => true}":            "a parameter of its own",
		"targets => ['--allow-merge']":           "can't start with a dash",
		"write_retry_join => true":               "needs targets and preflight",
		"package_ensure => absent":               "can't remove the package",
	} {
		result := newNode(t, nil, "class { 'consul_join': "+parameters+" }").apply("--noop")
		result.Want(t, notCompiled, want)
		wantNone(t, "the log", result.Output, token)
	}
}

func threeServers(t *testing.T) {
	var servers consultest.TestCluster
	for range 3 {
		servers = append(servers, consultest.NewUnstarted(t, consultest.Config{BootstrapExpect: 3}))
	}
	manifest := pool("targets => ['%s'], allow_alone => true", strings.Join(servers.Targets(), "', '"))
	for i, want := range []int{unchanged, changed, changed} {
		servers[i].Start()
		newNode(t, servers[i], manifest).apply().Want(t, want)
	}
	for _, server := range servers {
		server.WaitAlive(3)
		server.WaitLeader()
	}
	newNode(t, servers[0], manifest).apply().Want(t, unchanged)
}

func wan(t *testing.T) {
	here := consultest.New(t, consultest.Config{BootstrapExpect: 1})
	there := consultest.New(t, consultest.Config{BootstrapExpect: 1, Datacenter: "dc2"})
	n := newNode(t, nil, pool("wan => true, http_addr => '%s', targets => ['%s'], requirement => all", here.URL(), there.IP()))
	n.apply().Want(t, changed)
	there.WaitWANAlive(2)
}

// puppetGaveUp is what Puppet logs when its own limit ends a command or a guard.
const puppetGaveUp = "exceeded timeout"

func failure(t *testing.T) {
	agent := consultest.New(t, consultest.Config{})
	dead := consultest.NewAddr(t)
	const parameters = "timeout => 3, requirement => 1, follow => any, extra_args => ['--backoff-max', '1s']"
	result := newNode(t, agent, pool("targets => ['%s'], %s", dead, parameters)).apply()
	result.Want(t, failed, "not joined after 3", dead.String()+"  connection refused", "next: ",
		"returned 1 instead", "--follow=any")
	wantNone(t, "the log", result.Output, puppetGaveUp)
}

func ready(t *testing.T) {
	agent := consultest.New(t, consultest.Config{})
	waiting := consultest.New(t, consultest.Config{BootstrapExpect: 2})
	n := newNode(t, agent, pool("targets => ['%s'], ready => true, timeout => 3", waiting.Target()))
	n.apply().Want(t, failed, "not ready", "1 of 2", "returned 1 instead")
	wantJoins(t, agent, 1)

	consultest.New(t, consultest.Config{BootstrapExpect: 2}).Join(waiting)
	waiting.WaitLeader()
	agent.WaitLeader()
	n.apply().Want(t, unchanged)
}

func (s site) frozenAgent(t *testing.T) {
	agent := consultest.New(t, consultest.Config{})
	agent.Join(s.server)
	agent.Freeze()
	result := newNode(t, agent, pool("targets => ['consul.example.com'], timeout => 2")).apply()
	result.Want(t, failed, "returned 69 instead")
	wantNone(t, "the log", result.Output, puppetGaveUp)
}

func secrets(t *testing.T) {
	config := consultest.Config{ACL: true, GossipKey: consultest.NewGossipKey()}
	server := consultest.NewCluster(t, 1, config)[0]
	byFiles, byConfig, found := consultest.New(t, config), consultest.New(t, config), consultest.New(t, config)
	tokenFile, keyFile := tempFile(t, "token", consultest.RecoveryToken), tempFile(t, "key", config.GossipKey)
	// The last resource fails, since that is when Puppet logs a command.
	n := newNode(t, nil, `consul_join::pool {
		default:  targets => ['`+server.Target()+`'];
		'files':  http_addr => '`+byFiles.URL()+`', token_file => '`+tokenFile+`', gossip_key_file => '`+keyFile+`';
		'config': config_dir => '`+byConfig.ConfigDir()+`';
		'found':  http_addr => '`+found.URL()+`';
		'fails':  http_addr => '`+consultest.NewAddr(t).String()+`', token_file => '`+tokenFile+`', timeout => 1;
	}`)
	result := n.apply("--debug", "--catalog_cache_terminus=json")
	result.Want(t, changed|failed, "--token-file="+tokenFile, "--gossip-key-file="+keyFile)
	result.Want(t, changed|failed, "blocking collection of")
	server.WaitAlive(4)

	hidden := []string{consultest.RecoveryToken, consultest.ManagementToken, config.GossipKey}
	wantNone(t, "the log", result.Output, hidden...)
	var sawCatalog, sawReport bool
	deploytest.Must(t, filepath.WalkDir(n.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text := deploytest.ReadFile(t, path)
			wantNone(t, path, text, hidden...)
			sawCatalog = sawCatalog || strings.Contains(path, "/catalog/") && strings.Contains(text, tokenFile)
			sawReport = sawReport || strings.Contains(path, "/reports/") && strings.Contains(text, tokenFile)
		}
		return err
	}))
	if !sawCatalog || !sawReport {
		t.Errorf("found the cached catalog: %t, the report: %t", sawCatalog, sawReport)
	}
}

func metadata(t *testing.T) {
	modules, err := os.Getwd()
	deploytest.Must(t, err)
	cmd := exec.Command("puppet", "module", "list", "--color=false", "--strict=error", "--modulepath", modules)
	cmd.Env = newNode(t, nil, "").env
	result := deploytest.Exec(t, cmd)
	result.Want(t, 0, "consuljoin-consul_join (v")
	wantNone(t, "the list", result.Output, "Warning", "invalid")
}
