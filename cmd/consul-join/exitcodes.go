package main

// exitCodes lists the codes of join.Reason.ExitCode, for results, help and the man page.
var exitCodes = []struct {
	number  int
	word    string // that starts a result
	meaning string
}{
	{0, "joined", "Joined, whether or not anything had to change"},
	{1, "not joined", "Not joined: a join is needed (check), or time or tries ran out; also not ready, or unhealthy"},
	{64, "bad input", "Bad usage, target or file; nothing was done"},
	{68, "unresolved", "No target resolved"},
	{69, "no agent", "The local agent is unreachable, silent, or has left"},
	{70, "bug", "A bug in consul-join"},
	{77, "denied", "The agent denied access: ACL or TLS"},
	{78, "refused", "Refused: the join or start is unsafe or can't work, and a person must act"},
}

// exitBySignal plus a signal's number is the code of a command that it stopped.
const exitBySignal = 128
