package main

import "time"

// commandSet is a set of commands, one bit each.
type commandSet uint

const (
	cmdCheck commandSet = 1 << iota
	cmdEnsure
	cmdWatch
	cmdRun
	cmdWait
	cmdExplain
	cmdDoctor
	cmdSurvey
	cmdPreflight
	cmdResolve
	cmdStart
	cmdRestart
	cmdVersion
	cmdHelp
	cmdCompletion

	// One list of arguments serves these four.
	oneShot     = cmdCheck | cmdEnsure | cmdExplain | cmdDoctor
	longRunning = cmdWatch | cmdRun
	applyRule   = oneShot | longRunning
	takeTargets = applyRule | cmdSurvey | cmdResolve
	reachAgent  = takeTargets | cmdWait | cmdRestart
	// preflight runs before there is an agent to reach.
	findServers  = takeTargets | cmdPreflight
	takeSettings = reachAgent | cmdPreflight
	takeAProgram = cmdEnsure | cmdWait | cmdRestart | cmdRun | cmdPreflight
	// These outlast a start of the agent.
	awaitAgent = cmdEnsure | cmdWait | longRunning
	// These have failed if their output is lost.
	printData    = cmdResolve | cmdSurvey | cmdVersion | cmdHelp | cmdCompletion
	everyCommand = ^commandSet(0)
)

// command is a row of the table behind dispatch, help, the man page and the completions.
type command struct {
	id        commandSet
	name      string
	arguments string
	summary   string
	details   string
	timeout   time.Duration
	examples  []example
	run       func(*invocation) int
}

type example struct{ purpose, line string }

func commands() []*command {
	return []*command{{
		id: cmdCheck, name: "check", arguments: "[flags] [TARGET...]", timeout: 5 * time.Second, run: runCheck,
		summary: "Say whether the agent is joined",
		details: "It checks once, and never joins. Exit code 0 means that ensure would change nothing.",
		examples: []example{
			{"As the guard of a Puppet exec", "consul-join check consul.example.com"},
			{"As a container's health check", "consul-join check --healthcheck consul.example.com"},
		},
	}, {
		id: cmdEnsure, name: "ensure", arguments: "[flags] [TARGET...] [-- PROGRAM ARG...]", timeout: time.Minute, run: runEnsure,
		summary: "Join if needed, with retries, and verify",
		details: "A second run changes nothing. " +
			"With -- PROGRAM, it runs that program in its own place once the agent is joined.",
		examples: []example{
			{"Join whatever a name resolves to", "consul-join ensure consul.example.com"},
			{"Join the agent's own retry_join", "consul-join ensure"},
			{"Federate this server with another datacenter", "consul-join ensure --wan servers.dc2.example.com"},
			{"Start an application only once the agent has a leader", "consul-join ensure --ready consul.example.com -- my-app --serve"},
		},
	}, {
		id: cmdWatch, name: "watch", arguments: "[flags] [TARGET...]", run: runWatch,
		summary: "Keep the agent joined until stopped",
		details: "It keeps checking, joins again when it has to, and logs only what changes. " +
			"SIGHUP makes it check at once, and try again the addresses that it has refused. SIGTERM exits 0. " +
			"With --timeout it stops after that long, with the exit code of its last check.",
		examples: []example{
			{"Follow Consul's own configuration", "consul-join watch"},
			{"Serve health checks and metrics", "consul-join watch --listen 127.0.0.1:9377 consul.example.com"},
		},
	}, {
		id: cmdRun, name: "run", arguments: "[flags] [TARGET...] -- PROGRAM ARG...", run: runRun,
		summary: "Start the agent, and keep it joined as watch does",
		details: "It can be a container's PID 1: it forwards signals, reaps zombie processes, " +
			"and exits with the program's code. " +
			"It reads the agent's flags, and checks the start as preflight does. " +
			"SIGHUP makes the agent reload its configuration; refused addresses stay refused. " +
			"A failure to join stops the program only if --timeout passes before the first join.",
		examples: []example{
			{"As a container's entrypoint", "consul-join run consul.example.com -- consul agent -config-dir /etc/consul.d"},
		},
	}, startCommand(), waitCommand(), restartCommand(), {
		id: cmdExplain, name: "explain", arguments: "[flags] [TARGET...]", timeout: 5 * time.Second, run: runExplain,
		summary: "Show the agent, every address, and the verdict",
		details: "It does what check does, and also shows each setting and what is at each address. " +
			"It has the same exit codes, and never joins.",
		examples: []example{{"Find out why an agent is not joined", "consul-join explain"}},
	}, doctorCommand(), preflightCommand(), surveyCommand(), {
		id: cmdResolve, name: "resolve", arguments: "[flags] [TARGET...]", timeout: 5 * time.Second, run: runResolve,
		summary:  "Print the targets' addresses",
		details:  "It prints each ip:port once. It needs no agent when targets are given.",
		examples: []example{{"Show the CNAME and SRV chains too", "consul-join resolve --verbose _gossip._tcp.example.com"}},
	}, {
		id: cmdVersion, name: "version", run: runVersion,
		summary: "Print the version",
	}, helpCommand(), {
		id: cmdCompletion, name: "completion", arguments: "bash|zsh|fish", run: runCompletion,
		summary:  "Print a shell's completion script",
		examples: []example{{"Load it into this shell", "source <(consul-join completion bash)"}},
	}}
}

func findCommand(name string) *command {
	for _, c := range commands() {
		if c.name == name {
			return c
		}
	}
	return nil
}
